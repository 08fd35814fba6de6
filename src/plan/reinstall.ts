// Putting an install of Agones back.
import type { Rendering } from '../agones/install/parts.js';
import {
  describeOwner,
  type GitOpsOwner,
  type HelmRelease,
  type ObjectInfo,
} from '../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace, kubectl, pipe, type Command } from '../output/command.js';
import { say, type Step } from '../output/message.js';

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
    commands: [],
    drafts: [
      pipe(
        helm(
          ...['template', rendering.release, 'agones/agones', '--version', rendering.version],
          ...[...inNamespace(namespace), '--no-hooks', '--show-only', 'templates/extensions.yaml'],
        ),
        kubectl('apply', '--server-side', '--force-conflicts', '-f', '-'),
      ),
    ],
  };
}

/** After a failed upgrade an older revision is still `deployed`. Otherwise it is the last one that was. */
const LAST_DEPLOYED =
  '{{$last := ""}}{{$good := ""}}{{range .items}}{{with .metadata.labels}}{{$last = .version}}' +
  '{{if eq .status "deployed"}}{{$good = .version}}{{end}}{{end}}{{end}}{{or $good $last}}';

/** A failed uninstall leaves the release `uninstalling`, which no upgrade accepts. This applies it again. */
export function rollBack({ name, namespace, serverSide }: HelmRelease): Command {
  const revision = kubectl(
    ...['get', 'secrets', ...inNamespace(namespace), `--selector=owner=helm,name=${name}`],
    ...['--sort-by=.metadata.name', `-o=go-template=${LAST_DEPLOYED}`],
  );
  const flags = [
    ...inNamespace(namespace),
    ...(serverSide ? ['--server-side=true', '--force-conflicts'] : []),
  ];
  return pipe(revision, [['xargs', '-r', 'helm', 'rollback', name, ...flags]]);
}

/** How to bring back the parts of an install that have been deleted. */
export function reapply(
  { release, owner }: Pick<ObjectInfo, 'release' | 'owner'>,
  lead: string,
  hasHook = true,
): Step {
  if (owner) return say(`${lead} have ${describeOwner(owner)} sync again.`);
  if (release)
    return {
      text: [`${lead} apply the last deployed revision of Helm release ${release.name} again:`],
      commands: [rollBack(release)],
    };
  return say(
    `${lead} run \`kubectl apply --server-side -f\` on the install.yaml that you installed from.`,
    ...(hasHook ? [NO_HOOKS] : []),
  );
}

/** How to call off an uninstall that a deploy tool has begun, and would go on with. */
export function callOff(owner: GitOpsOwner, release: HelmRelease | undefined, lead: string): Step {
  const who = describeOwner(owner);
  // Argo CD renders a chart, and keeps no release.
  if (owner.kind === 'Argo CD Application')
    return say(
      `${lead} put Agones back in Git, and sync ${who}.`,
      'If that Application is being deleted, first remove its finalizers, which keeps its resources, and create it again.',
    );
  if (owner.kind === 'Flux Kustomization' || !release)
    return say(`${lead} put Agones back in Git, and have ${who} reconcile.`);
  return {
    text: [
      `${lead} suspend ${who} and the Kustomization that applies it, which ends Flux's uninstall.`,
      'Then run this, put the HelmRelease back in Git, and resume both:',
    ],
    commands: [rollBack(release)],
  };
}
