# Set the image, the identity's client id and the configuration. Then make the secret:
#   kubectl create secret generic ptc-host --from-literal=state=postgres://… --from-literal=reporting-key=…
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ptc-host
  annotations:
    azure.workload.identity/client-id: 00000000-0000-0000-0000-000000000000
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ptc-host
data:
  ptc.toml: |
    [model]
    endpoint = "https://contoso.openai.azure.com"
    name = "my-deployment"

    [entra]
    credential = "workload_identity"

    # With the programs' own memory, these must fit the container's limit.
    [limits]
    concurrency = 16
    memory = "64MiB"

    [programs]
    memory = "32MiB"

    [plugins.time]
    from = "builtin:time"

    [serve]
    hosts = ["ptc-host"]
    models = ["my-deployment"]

    [serve.keys]
    reporting = { env = "REPORTING_KEY" }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ptc-host
spec:
  selector:
    matchLabels: { app: ptc-host }
  template:
    metadata:
      labels:
        app: ptc-host
        azure.workload.identity/use: "true"
    spec:
      serviceAccountName: ptc-host
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: ptc-host }
      containers:
        - name: ptc-host
          image: registry.example.com/ptc-host:0.1.0
          ports:
            - { name: http, containerPort: 8080 }
          env:
            - name: PTC_STATE
              valueFrom:
                secretKeyRef: { name: ptc-host, key: state }
            - name: REPORTING_KEY
              valueFrom:
                secretKeyRef: { name: ptc-host, key: reporting-key }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          # A new pod compiles its plugins before it listens.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Gives the Service time to stop sending requests here.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          volumeMounts:
            - { name: config, mountPath: /etc/ptc-host, readOnly: true }
            - { name: cache, mountPath: /cache }
      volumes:
        - name: config
          configMap: { name: ptc-host }
        - name: cache
          emptyDir: { sizeLimit: 3Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: ptc-host
spec:
  selector: { app: ptc-host }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ptc-host
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: ptc-host }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ptc-host
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: ptc-host }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ptc-host
spec:
  podSelector:
    matchLabels: { app: ptc-host }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { ptc-host-client: "true" }
      ports:
        - { port: 8080 }
  egress:
    - to:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: kube-system }
      ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    # The model, Entra and granted origins. Add a rule for a private endpoint.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 169.254.0.0/16]
      ports:
        - { port: 443 }
    # Postgres: narrow this to its subnet.
    - to:
        - ipBlock: { cidr: 10.0.0.0/8 }
      ports:
        - { port: 5432 }
