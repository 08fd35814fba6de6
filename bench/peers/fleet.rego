# The fleet rule in OPA. Its data is already indexed by Fleet, which is the fastest that OPA can have it.
package system

request := input.request

wanted := object.get(request.object, ["spec", "replicas"], 0)

active := [scaler | some scaler in data.autoscalers[request.namespace][request.name]; scaler.ableToScale]

denied if {
	count(active) > 0
	not request.object.metadata.deletionTimestamp
	not request.object.metadata.annotations["agones-guard/allow-replica-writes"] == "true"
	not wanted in {scaler.desiredReplicas | some scaler in active}
}

response := {
	"uid": request.uid,
	"allowed": false,
	"status": {"code": 403, "message": sprintf("FleetAutoscaler %s owns the replicas", [active[0].name])},
} if denied

else := {"uid": request.uid, "allowed": true}

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
