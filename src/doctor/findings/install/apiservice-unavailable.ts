// Any unavailable APIService, not only Agones's, stops the namespace controller from finishing any deletion.
import { isAgonesDomain } from '../../../agones/install/parts.js';
import { remove, waitUntil } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { apiServices, type ApiService } from '../../../kubernetes/kinds/services.js';
import { say, type Step } from '../../../output/message.js';
import { clip } from '../../../output/text.js';
import { backendOf, restartStep, restore, type Backend } from '../../evidence/backend.js';
import { flatEach, knownCause, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep } from '../../evidence/releases.js';
import { installIncomplete } from './install-incomplete.js';
import { renewCertificate, webhookUnreachable } from './webhook-unreachable.js';

export const apiServiceUnavailable: Diagnosis = {
  id: 'apiservice-unavailable',
  find: async (run) => flatEach(await run.all(apiServices), (api) => check(run, api)),
};

async function check(run: DoctorRun, api: ApiService): Promise<Found[]> {
  // `Available` stays true with a stale caBundle, since that check does not verify the certificate.
  const failure = api.outage
    ? (api.outage.reason ?? 'no reason given')
    : await run.probes.discover(api.group, api.version);
  if (failure === undefined) return [];
  const backend = await backendOf(run, api.service);
  const state = backend.state === 'gone' ? 'is gone' : `does not answer (${clip(failure, 300)})`;
  const ofAgones = isAgonesDomain(api.group);
  const untrusted = failure.includes('x509:');
  const incomplete = ofAgones && !untrusted ? await knownCause(run, installIncomplete) : undefined;
  // agones-extensions serves both the APIService and the webhook, so one outage breaks both.
  const webhook =
    ofAgones && backend.state === 'down' ? await knownCause(run, webhookUnreachable) : undefined;
  const repair = untrusted ? trustAgain : bringBack;
  return [
    {
      severity: 'error',
      object: `APIService/${api.name}`,
      cause: `Its ${backend.label} ${state}. This holds up every namespace deletion in the cluster${ofAgones ? ', and allocations fail' : ''}.`,
      steps: incomplete ? [seeAbove(incomplete)] : await repair(api, backend, run),
      causedBy: incomplete ?? webhook,
    },
  ];
}

async function trustAgain(api: ApiService, backend: Backend, run: DoctorRun): Promise<Step[]> {
  if (!isAgonesDomain(api.group))
    return [say("Set its spec.caBundle to the CA of its Service's certificate, as its own install does.")];
  if (!api.release || api.owner) return renewCertificate(backend, await run.agonesWebhooks());
  // A release's manifest holds the certificate and the caBundle that belong together.
  return [
    { text: ['Delete it, since Helm may not patch it back:'], commands: remove(one(apiServices, api)) },
    await reapplyStep(run, api, 'To have it made again,'),
    restartStep('Then have the server load its certificate', backend.deployments),
    say(
      'If this finding stays, upgrade the release with your own chart version and values, which issues a new one.',
    ),
  ];
}

function bringBack(api: ApiService, backend: Backend): Step[] {
  const target = one(apiServices, api);
  if (backend.state === 'gone')
    return [{ text: ['Delete it, since nothing serves it any more:'], commands: remove(target) }];
  const text = ['Wait until the API server has seen it come back:'];
  return [...restore(backend), { text, commands: [waitUntil(target, 'available')] }];
}
