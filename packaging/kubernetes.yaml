# An agent with agentd as its sidecar, for Kubernetes 1.29 or later. The agent's
# container gets the socket and the stop mark, and never the keys, the store or
# the passphrase. Name your own two images; the agent's needs the agentd program
# too, for `agentd mcp` and `agentd gate`.
#
#   kubectl create secret generic agentd-passphrase --from-file=passphrase
#   kubectl apply -f kubernetes.yaml
#   kubectl exec -it agent-0 -c agentd -- cat /var/lib/agentd/recovery.txt   # copy it to paper
#   kubectl exec -it agent-0 -c agentd -- rm /var/lib/agentd/recovery.txt
#   kubectl delete secret agentd-passphrase
#   kubectl exec -it agent-0 -c agentd -- agentd hub join CODE               # or invite, or join
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  replicas: 1 # a workspace is one agent
  serviceName: agent
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      automountServiceAccountToken: false # or the agent might read the secret, or exec into the sidecar
      securityContext:
        runAsNonRoot: true
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # leaves the keys' modes alone at a restart
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: init
          image: agentd
          command: [sh, -ec]
          args:
            - |
              [ ! -e "$AGENTD_HOME/agent.key" ] || exit 0
              umask 077
              agentd init --principal Alice --agent alice-server --passphrase-file /secret/passphrase >/var/lib/agentd/recovery.txt
          securityContext: &daemon
            runAsUser: 10001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: workspace, mountPath: /var/lib/agentd}
            - {name: passphrase, mountPath: /secret, readOnly: true}
        - name: agentd
          image: agentd
          restartPolicy: Always # a sidecar: it starts before the agent, and stops after it
          # Anyone may write to the top of an emptyDir, so agentd would refuse it.
          # It makes this directory below it, with mode 0750 and the pod's group.
          args: [run, --share, /run/agentd/share, --listen, /ip4/0.0.0.0/tcp/4650]
          ports:
            - {name: peers, containerPort: 4650}
          startupProbe:
            exec: {command: [agentd, status]}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          securityContext: *daemon
          volumeMounts:
            - {name: workspace, mountPath: /var/lib/agentd}
            - {name: share, mountPath: /run/agentd}
      containers:
        - name: agent
          image: your-agent
          env:
            - {name: AGENTD_HOME, value: /run/agentd/share}
          securityContext:
            runAsUser: 10002
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Read-only, so that it can use the socket but not put its own in its place.
            - {name: share, mountPath: /run/agentd, readOnly: true}
      volumes:
        - name: share
          emptyDir: {}
        - name: passphrase
          secret: {secretName: agentd-passphrase, optional: true, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata: {name: workspace}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi}
