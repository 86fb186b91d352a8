module: "example.org/hello@v0"
language: version: "v0.15.0"
source: kind:      "self"
