# A gateway beside each replica of a job. Needs Kubernetes 1.29 or later, and the secret tidegate-tokens.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: job
spec:
  replicas: 2
  selector:
    matchLabels: {app: job}
  template:
    metadata:
      labels: {app: job}
    spec:
      # Above --shutdown-delay, 2 s for senders, --deadline and the job's own time to stop.
      terminationGracePeriodSeconds: 45
      # The job is the restartable init container, not the gateway: Kubernetes
      # stops such containers last, and the gateway's drain needs the job.
      initContainers:
        - name: job
          image: your-job:1.0
          restartPolicy: Always
          # The kubelet probes the pod's address, so the job must listen there as well as on loopback.
          startupProbe:
            tcpSocket: {port: 9000}
            periodSeconds: 1
            failureThreshold: 120
      containers:
        - name: tidegate
          image: your-registry/tidegate:1.0
          args:
            - serve
            - --http=:7070
            - --tcp=off
            - --token-file=/etc/tidegate/tokens
            - --sink=http://127.0.0.1:9000/job
            - --deadline=1s
            - --shutdown-delay=5s
            - --max-memory=256MiB
          ports:
            - {name: http, containerPort: 7070}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 2
          # Patient, since a restart loses what is pending.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # --max-memory, 40 MiB for the process, and a margin. No CPU limit: throttling eats the deadline.
          resources:
            requests: {cpu: 250m, memory: 320Mi}
            limits: {memory: 320Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: tokens, mountPath: /etc/tidegate, readOnly: true}
      volumes:
        - name: tokens
          secret: {secretName: tidegate-tokens}
---
apiVersion: v1
kind: Service
metadata:
  name: job
spec:
  selector: {app: job}
  ports:
    - {name: http, port: 7070, targetPort: http}
