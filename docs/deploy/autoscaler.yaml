# Scales a job on the demand that the gateways before it report. It needs KEDA, and a Prometheus that scrapes them.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: scoring
spec:
  scaleTargetRef:
    name: scoring
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: prometheus
      metricType: Value # demand is a ratio, so the replicas are multiplied by it over the threshold
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: max(tidegate_lane_peak_demand_ratio{lane="http://scoring:9000"})
        threshold: "0.8"
