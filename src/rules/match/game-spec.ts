// The parts of a game's spec that this rule reads from a request.
import { z } from 'zod';
import { listOf, metadata } from '../request.js';

const text = z.string().optional();
const mount = z.object({ name: text, subPath: text, subPathExpr: text });
const container = z.object({
  volumeMounts: listOf(mount).nullish(),
  volumeDevices: listOf(mount).nullish(),
  env: listOf(z.object({ name: text, value: text })).nullish(),
});
const volume = z.object({ name: text, persistentVolumeClaim: z.object({ claimName: text }).nullish() });
const podSpec = z.object({
  volumes: listOf(volume).nullish(),
  containers: listOf(container).nullish(),
  initContainers: listOf(container).nullish(),
});

/** A GameServer's template holds a pod's spec. A Fleet's or a set's holds a GameServer's spec. */
export const gameSpec = z.object({
  replicas: z.int().optional(),
  template: z
    .object({
      metadata: metadata.pick({ annotations: true }).optional(),
      spec: podSpec.extend({ template: z.object({ spec: podSpec.optional() }).optional() }).optional(),
    })
    .optional(),
});
