package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

const (
	maxRecords     = 10000
	maxRecordBytes = 4096
)

// A Record says which module a source gave.
type Record struct {
	// Revision is the source's own name for the content: a manifest's digest, or a commit.
	Revision string `json:"revision"`
	// Digest is the module's.
	Digest string `json:"digest"`
	// Fetched is when the content was downloaded.
	Fetched time.Time `json:"fetched"`
}

// Expiry is when r's content has to be fetched again.
func (c *Cache) Expiry(r Record) time.Time {
	if r.Fetched.After(time.Now().Add(time.Minute)) {
		return time.Time{} // It was written under a wrong clock.
	}
	return r.Fetched.Add(c.ttl)
}

// Recall returns the record under key, expired or not, or the zero Record.
func (c *Cache) Recall(key string) Record {
	if r, ok := c.unwritten.Get(key); ok {
		return r
	}
	f, err := c.disk.open(recordsDir, hash(key))
	if err != nil {
		return Record{}
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxRecordBytes))
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	var r Record
	if string(sum) != hash(key+string(body)) || json.Unmarshal(body, &r) != nil {
		return Record{}
	}
	return r
}

// Remember puts r under key. Only a hash of the key is written.
func (c *Cache) Remember(key string, r Record) {
	if old := c.Recall(key); old.Revision == r.Revision && old.Digest == r.Digest && old.Fetched.Equal(r.Fetched) {
		return
	}
	written := c.disk.write(recordsDir, hash(key), func(w io.Writer) error {
		body, err := json.Marshal(r)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(w, "%s\n%s", hash(key+string(body)), body)
		return err
	})
	c.unwritten.Remove(key)
	if !written {
		c.unwritten.Add(key, r, len(key))
	}
}

// Forget removes the record under key.
func (c *Cache) Forget(key string) {
	c.unwritten.Remove(key)
	c.disk.remove(recordsDir, hash(key))
}

func hash(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }
