// What a removal can lose besides matches: saved data, and the players on a Ready server.

export const claim = (namespace, name) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name, namespace },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

/** The Fleet, with a template that writes to these claims. */
export function saving(fleet, ...claims) {
  const copy = structuredClone(fleet);
  const pod = copy.spec.template.spec.template.spec;
  pod.volumes = claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } }));
  pod.containers[0].volumeMounts = claims.map((name) => ({ name, mountPath: `/${name}` }));
  return copy;
}

/** A Fleet or a set whose template has the Counter `players`, or a server on which that Counter has this count. */
export function busy(object, count = 40) {
  const copy = structuredClone(object);
  const isServer = copy.kind === 'GameServer';
  (isServer ? copy.spec : copy.spec.template.spec).counters = { players: { count: 0, capacity: 100 } };
  if (isServer) copy.status.counters = { players: { count, capacity: 100 } };
  return copy;
}
