// Up to 0.2.0 the log had no `code`, and in 0.1 no `writer`. Only here is a sentence read for its words.

export function inferCode(reason: string): string | undefined {
  if (reason.endsWith('is not able to scale')) return 'autoscaler-inactive';
  return reason.startsWith('no Agones controller is available to run') ? 'no-controller' : undefined;
}

const BY_HAND = /To hold the Fleet|Leave the count to the autoscaler|1\. On FleetAutoscaler/;

export const inferWriter = (denial: string): string | undefined =>
  BY_HAND.test(denial) ? 'by-hand' : undefined;
