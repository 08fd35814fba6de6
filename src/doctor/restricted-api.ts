// Clients that keep some calls from being sent. To a check, such a call looks as if RBAC had refused it.
import { after, timeLeft, type Deadline } from '../deadline.js';
import { ApiError, qualified, type Call } from '../kubernetes/client/call.js';
import type { Api } from '../kubernetes/client/client.js';
import { Probes } from '../kubernetes/client/probes.js';

function restricted(api: Api, isAllowed: (call: Call) => boolean | Promise<boolean>): Api {
  async function check(call: Call): Promise<void> {
    if (!(await isAllowed(call))) throw new ApiError(call, 'forbidden', 'the call was not sent', 403);
  }
  return {
    send: (call, ...rest) => check(call).then(() => api.send(call, ...rest)),
    watch: (call, ...rest) => check(call).then(() => api.watch(call, ...rest)),
  };
}

export const withinNamespace = (api: Api, namespace: string): Api =>
  restricted(api, (call) => call.namespace === namespace);

/** A right that is granted or taken away is noticed after this time. */
const REMEMBER_MS = 5 * 60_000;

/** Asks the API server what the account may do, so that its audit log does not fill with refusals. */
export function withinOwnRights(api: Api): Api {
  const probes = new Probes(api);
  const answers = new Map<string, Promise<boolean>>();
  let forgetAt: Deadline = 0;

  function ask({ verb, resource, namespace, name }: Call): Promise<boolean> {
    if (timeLeft(forgetAt) === 0) {
      answers.clear();
      forgetAt = after(REMEMBER_MS);
    }
    const key = [verb, qualified(resource), namespace, name].join();
    const answer =
      answers.get(key) ??
      probes.mayI({ verb, resource, namespace, name }).catch(() => {
        // With no answer, the call is sent, and reports its own failure.
        answers.delete(key);
        return true;
      });
    answers.set(key, answer);
    return answer;
  }
  return restricted(api, async (call) => {
    const { verb, resource } = call;
    const isDiscovery = resource.plural === '';
    // One answer for the whole cluster saves asking about each namespace and name.
    return isDiscovery || (await ask({ verb, resource })) || ask(call);
  });
}
