// An action in words, as `teardown` carries it out.
import { renderCommand } from '../output/command.js';
import { listed, someOf } from '../output/text.js';
import type { Action, Target } from '../plan/action.js';

function describeTarget({ resource, namespace, names, labelSelector, fieldSelector }: Target): string {
  const which = names
    ? ` ${someOf(names, 3)}`
    : (labelSelector ?? fieldSelector)
      ? ` with ${labelSelector ?? fieldSelector ?? ''}`
      : '';
  const where = resource.clusterWide ? '' : ` in ${namespace ?? 'every namespace'}`;
  return `${resource.plural}${which}${where}`;
}

export function describeAction(action: Action): string {
  switch (action.type) {
    case 'stop-autoscalers':
      return `Pause ${describeTarget(action.target)}, and delete them after the drain`;
    case 'scale':
      return `Scale ${describeTarget(action.target)} to ${action.replicas}`;
    case 'wait':
      return `Wait until ${describeTarget(action.target)} ${action.until === 'deleted' ? 'have gone' : 'have no server'}`;
    case 'shut-down-idle':
      return `Delete idle ${describeTarget(action.target)} that no set owns, which cannot be undone`;
    case 'delete':
      return `Delete ${listed(action.targets.map(describeTarget))}`;
    case 'remove-finalizers':
      return `Remove the finalizers of ${describeTarget(action.target)}`;
    case 'uninstall':
      return `Uninstall Helm release ${action.release.name}, without its hooks`;
    case 'annotate':
    case 'patch':
      return `${action.type === 'patch' ? 'Patch' : 'Annotate'} ${describeTarget(action.target)}`;
    case 'by-hand':
      return renderCommand(action.command);
  }
}
