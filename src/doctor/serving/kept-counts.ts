// Whether the guard keeps the counts of autoscaled Fleets.
import type { V1PodSpec } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../../kubernetes/client/kind.js';
import { ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { deployments } from '../../kubernetes/kinds/deployments.js';
import { GUARD } from '../../names.js';
import { guardOf, settingsOf } from '../evidence/guard.js';
import type { DoctorRun } from '../run.js';

export interface CountKeeping {
  /** Why it keeps no count at all, whatever a Fleet's annotation says. */
  whyNot?: string;
  /** It keeps the count of a Fleet that has no annotation. */
  byDefault: boolean;
}

/** Throws if the guard's settings cannot be read. */
export const countKeepingOf = (run: DoctorRun): Promise<CountKeeping> =>
  run.once(countKeepingOf, '', async () => {
    const guard = await guardOf(run);
    if (!guard) return { whyNot: 'no guard is installed', byDefault: false };
    // Asking the guard takes a dry-run deletion, which a read-only account may not make.
    const answered = await ifPermitted(settingsOf(run));
    const namespace = guard.webhook?.service?.namespace;
    const settings =
      answered && !isUnread(answered) ? answered : await run.get(settingsInArguments, GUARD, namespace);
    if (!settings) throw new Error('the guard did not answer, and its Deployment does not show its settings');
    return {
      whyNot: settings.fleet === 'enforce' ? undefined : "the guard's fleet rule does not enforce",
      byDefault: settings['keep-replicas'] === 'true',
    };
  });

/** Undefined for a Deployment whose arguments are not the chart's, which always name a mode. */
const settingsInArguments: Kind<Record<string, string | undefined>> = {
  resource: deployments.resource,
  parse({ spec }: RawObject & { spec?: { template?: { spec?: V1PodSpec } } }) {
    const args = spec?.template?.spec?.containers[0]?.args ?? [];
    const valueOf = (flag: string): string | undefined => {
      const given = args.findLast((each) => each.split('=')[0] === flag);
      return given && (given.split('=')[1] ?? 'true');
    };
    const fleet = valueOf('--fleet-mode') ?? valueOf('--mode');
    return fleet ? { fleet, 'keep-replicas': valueOf('--keep-replicas') } : undefined;
  },
};
