// Passes Agones's CRDs to another install, so that they outlive this one's release.
import type { Crd } from '../../agones/install/parts.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { inParallel, landed } from '../../kubernetes/client/writer.js';
import { marksOf } from '../../kubernetes/deploy-tools/ownership.js';
import { annotate } from '../kubectl/commands.js';
import { describeTarget, named } from '../kubectl/target.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { rightsTo, type Action } from './action.js';

export function handOverCrds(crds: Crd[], { namespace, release }: Deployment): Action {
  const target = named(RESOURCES.crds, crds);
  const annotations = marksOf(release);
  return {
    commands: [annotate(target, annotations)],
    description: [`Pass ${describeTarget(target)} to the install in ${namespace}`],
    rights: rightsTo(target, 'get', 'patch'),
    carryOut: ({ writer, journal }) =>
      inParallel(crds, async (crd) => {
        journal.setUndo(target.resource, crd, {
          commands: [annotate(named(target.resource, [crd]), marksOf(crd.release))],
        });
        if (landed(await writer.patch(target.resource, crd, 'same', { metadata: { annotations } })))
          journal.changed('annotated', target.resource, crd);
      }),
  };
}
