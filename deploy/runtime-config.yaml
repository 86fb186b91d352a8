apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: function-cuegraph
spec:
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          securityContext:
            runAsNonRoot: true
            runAsUser: 2000
            runAsGroup: 2000
            # Makes a persistent volume writable too, if one replaces the emptyDir.
            fsGroup: 2000
            seccompProfile: {type: RuntimeDefault}
          containers:
          # Crossplane merges its own settings into the container of this name.
          - name: package-runtime
            args:
            - --workers=4
            - --eval-timeout=10s
            - --eval-memory=256Mi
            env:
            - {name: PEQUOD_CACHE_DIR, value: /cache}
            - {name: PEQUOD_CACHE_MAX_ENTRIES, value: "100"}
            - {name: PEQUOD_CACHE_TTL, value: 24h}
            resources:
              requests: {cpu: 100m, memory: 256Mi}
              # Every worker at its limit, and 512Mi for the server. With less, a module that runs
              # away can get the whole pod killed in place of its own worker.
              limits: {memory: 1536Mi}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
            - {name: cache, mountPath: /cache}
          volumes:
          - name: cache
            emptyDir: {sizeLimit: 2Gi}
