// The programs that the sandbox and the tests need, and where each can be had.
const arch = { x64: 'amd64', arm64: 'arm64' }[process.arch];
const github = (project, version) => `https://github.com/${project}/releases/download/v${version}`;

export const KUBERNETES_VERSIONS = { 1.32: '1.32.3', 1.33: '1.33.4', 1.34: '1.34.3' };

function kubernetes(minor) {
  const version = KUBERNETES_VERSIONS[minor ?? '1.34'];
  if (!version)
    throw new Error(`SANDBOX_KUBERNETES must be one of ${Object.keys(KUBERNETES_VERSIONS).join(', ')}`);
  const programs = ['kube-apiserver', 'kube-controller-manager', 'kubectl'];
  return {
    id: `kubernetes-${version}`,
    programs,
    accept: minor && { args: ['--version'], output: `v${minor}.` },
    conda: [`kubernetes-server=${version}`, `kubernetes-client=${version}`],
    releases: programs.map((program) => {
      const url = `https://dl.k8s.io/release/v${version}/bin/linux/${arch}/${program}`;
      return { program, url, checksums: `${url}.sha256` };
    }),
  };
}

function helm(version) {
  const url = `https://get.helm.sh/helm-v${version}-linux-${arch}.tar.gz`;
  return {
    id: `helm-${version}`,
    programs: ['helm'],
    accept: { args: ['version', '--short'], output: `v${version[0]}.` },
    conda: [`kubernetes-helm=${version}`],
    releases: [{ program: 'helm', url, checksums: `${url}.sha256sum`, member: `linux-${arch}/helm` }],
  };
}

/** A program inside an archive whose top folder is named like the archive. */
const archived = (program, base, folder, checksums) => ({
  program,
  url: `${base}/${folder}.tar.gz`,
  checksums: `${base}/${checksums}`,
  member: `${folder}/${program}`,
});

const opa = `${github('open-policy-agent/opa', '1.17.0')}/opa_linux_${arch}_static`;

export const CATALOGUE = {
  kubernetes: kubernetes(process.env.SANDBOX_KUBERNETES),
  etcd: {
    id: 'etcd',
    programs: ['etcd'],
    conda: ['etcd'],
    releases: [
      archived('etcd', github('etcd-io/etcd', '3.5.21'), `etcd-v3.5.21-linux-${arch}`, 'SHA256SUMS'),
    ],
  },
  helm3: helm('3.19.0'),
  helm4: helm('4.2.0'),
  promtool: {
    id: 'promtool',
    programs: ['promtool'],
    debian: 'prometheus', // conda-forge's package leaves promtool out.
    releases: [
      archived(
        'promtool',
        github('prometheus/prometheus', '2.42.0'),
        `prometheus-2.42.0.linux-${arch}`,
        'sha256sums.txt',
      ),
    ],
  },
  tofu: {
    id: 'opentofu',
    programs: ['tofu'],
    conda: ['opentofu=1.11.5', 'terraform-provider-kubernetes=3.1.0', 'terraform-provider-helm=3.1.2'],
    releases: [
      {
        program: 'tofu',
        url: `${github('opentofu/opentofu', '1.11.5')}/tofu_1.11.5_linux_${arch}.tar.gz`,
        checksums: `${github('opentofu/opentofu', '1.11.5')}/tofu_1.11.5_SHA256SUMS`,
        member: 'tofu',
      },
    ],
  },
  opa: {
    id: 'opa',
    programs: ['opa'],
    conda: ['opa=1.17.0'],
    releases: [{ program: 'opa', url: opa, checksums: `${opa}.sha256` }],
  },
  actionlint: {
    id: 'actionlint',
    programs: ['actionlint'],
    conda: ['actionlint=1.7.12'],
    releases: [
      {
        program: 'actionlint',
        url: `${github('rhysd/actionlint', '1.7.12')}/actionlint_1.7.12_linux_${arch}.tar.gz`,
        checksums: `${github('rhysd/actionlint', '1.7.12')}/actionlint_1.7.12_checksums.txt`,
        member: 'actionlint',
      },
    ],
  },
  buildah: { id: 'buildah', programs: ['buildah'], conda: ['buildah=1.43.0'] },
  // buildah does not start without it, even on the host's network.
  netavark: { id: 'netavark', programs: ['netavark'], debian: 'netavark', debianFolder: 'usr/lib/podman' },
};

export const nodeEntry = (major) => ({
  id: `node-${major}`,
  programs: ['node'],
  accept: { args: ['--version'], output: `v${major}.` },
  conda: [`nodejs=${major}`],
});
