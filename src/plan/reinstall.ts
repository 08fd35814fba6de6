// Applying Agones's chart again without Helm's record of it.
import type { Rendering } from '../agones/parts.js';
import { helm, inNamespace, kubectl, pipe } from '../output/command.js';
import { say, type Step } from './action.js';

/** `helm template` renders the chart's pre-delete hook too, whose Job deletes every game once it is applied. */
export const NO_HOOKS = 'A rendered chart needs --no-hooks, or applying it ends every match.';

/** Only the template with the webhooks and their Secret: the rest would replace the allocator's certificates. */
export function renderCertificate(namespace: string, rendering?: Rendering): Step {
  if (!rendering) {
    return say(
      "Render Agones's chart again, which issues a new certificate, and apply it. Use the release name, namespace,",
      `version and values that you installed it with. ${NO_HOOKS}`,
    );
  }
  return {
    text: [
      "Render the webhooks of Agones's chart again, which issues a new certificate. The chart is in the",
      `repository https://agones.dev/chart/stable. ${NO_HOOKS}`,
      'Add any values that you installed it with, since the rest go back to their defaults:',
    ],
    actions: [
      {
        type: 'by-hand',
        draft: true,
        command: pipe(
          helm(
            ...['template', rendering.release, 'agones/agones', '--version', rendering.version],
            ...[...inNamespace(namespace), '--no-hooks', '--show-only', 'templates/extensions.yaml'],
          ),
          kubectl('apply', '--server-side', '--force-conflicts', '-f', '-'),
        ),
      },
    ],
  };
}
