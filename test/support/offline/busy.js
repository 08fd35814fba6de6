/** A Fleet or a set whose template has the Counter `players`, or a server on which that Counter has this count. */
export function busy(object, count = 40) {
  const copy = structuredClone(object);
  const isServer = copy.kind === 'GameServer';
  (isServer ? copy.spec : copy.spec.template.spec).counters = { players: { count: 0, capacity: 100 } };
  if (isServer) copy.status.counters = { players: { count, capacity: 100 } };
  return copy;
}
