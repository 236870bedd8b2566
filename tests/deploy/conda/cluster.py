"""A Kubernetes API server on loopback, and the part of a kubelet's work that the chart needs."""

import base64
import json
import os
import re
import secrets
import ssl
import urllib.error
import urllib.request
from pathlib import Path

from harness.programs import BIN, free_port, reckon, wait_for

from deploy.support import answers, fetch, run, serving


class Cluster:
    """Writes the file that KUBECONFIG names, so that Helm finds it."""

    def __init__(self, stack, folder):
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        etcd = {
            "data-dir": folder / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
        }
        stack.enter_context(serving(folder / "etcd.log", "etcd", *flags(etcd)))

        port, key, log = free_port(), folder / "accounts.key", folder / "api.log"
        self.url = f"https://127.0.0.1:{port}"
        self.token = secrets.token_hex()
        self.authority = folder / "apiserver.crt"
        (folder / "tokens").write_text(f"{self.token},tester,1,system:masters\n")
        run("openssl", "genrsa", "-out", key)
        api = {
            "etcd-servers": clients,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "cert-dir": folder,
            "token-auth-file": folder / "tokens",
            "authorization-mode": "RBAC",
            "service-account-issuer": self.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            # No controller runs that would give a namespace its account.
            "disable-admission-plugins": "ServiceAccount",
        }
        process = stack.enter_context(serving(log, "kube-apiserver", *flags(api)))
        wait_for(lambda: answers(process, log, lambda: self.send("/readyz")))

        server = {"server": self.url, "certificate-authority": str(self.authority)}
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
        }
        Path(os.environ["KUBECONFIG"]).write_text(json.dumps(config))

    def send(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            self.url + path, body and json.dumps(body).encode(), headers
        )
        return fetch(request, ssl.create_default_context(cafile=self.authority))

    def create(self, path, body):
        try:
            self.send(f"{path}?fieldValidation=Strict", body)
        except urllib.error.HTTPError as refusal:
            raise AssertionError(refusal.read().decode()) from None


def flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


class Namespace:
    """One that admits only Pods that meet the `restricted` standard."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.name = f"test-{secrets.token_hex(4)}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.create("/api/v1/namespaces", {"metadata": {"name": self.name, "labels": labels}})

    def create(self, kind, body):
        self.cluster.create(f"/api/v1/namespaces/{self.name}/{kind}", body)

    def get(self, kind, group="api/v1"):
        found = json.loads(self.cluster.send(f"/{group}/namespaces/{self.name}/{kind}"))
        return {item["metadata"]["name"]: item for item in found["items"]}

    def pods(self):
        """The Pods that the controllers would make."""
        pods = []
        for name, workload in self.get("statefulsets", "apis/apps/v1").items():
            spec = workload["spec"]
            for index in range(spec["replicas"]):
                pod = pod_of(f"{name}-{index}", spec["template"])
                pod["metadata"]["labels"]["apps.kubernetes.io/pod-index"] = str(index)
                pod["spec"].update(hostname=f"{name}-{index}", subdomain=spec["serviceName"])
                for claim in (claim["metadata"]["name"] for claim in spec["volumeClaimTemplates"]):
                    volume = {"name": claim, "persistentVolumeClaim": {"claimName": claim}}
                    pod["spec"]["volumes"].append(volume)
                pods.append(pod)
        for name, workload in self.get("deployments", "apis/apps/v1").items():
            pods.append(pod_of(name, workload["spec"]["template"]))
        for name, workload in self.get("cronjobs", "apis/batch/v1").items():
            pods.append(pod_of(name, workload["spec"]["jobTemplate"]["spec"]["template"]))
        return pods

    def files(self, volume):
        if "configMap" in volume:
            return self.get("configmaps")[volume["configMap"]["name"]]["data"]
        if "secret" not in volume:
            return {}
        data = self.get("secrets")[volume["secret"]["secretName"]]["data"]
        items = volume["secret"].get("items", [{"key": key, "path": key} for key in data])
        return {item["path"]: base64.b64decode(data[item["key"]]).decode() for item in items}


def pod_of(name, template):
    pod = json.loads(json.dumps(template))
    pod["metadata"]["name"] = name
    return pod


class Process:
    """A Pod's Reckon container, with its volumes under a folder and its ports on loopback."""

    def __init__(self, namespace, pod, root):
        spec = pod["spec"]
        containers = spec.get("initContainers", []) + spec["containers"]
        (self.container,) = (each for each in containers if each["image"].startswith("reckon:"))
        self.namespace, self.pod, self.root = namespace, pod, root
        self.port, self.metrics_port = free_port(), free_port()
        self.address = None
        for name, service in namespace.get("services").items():
            selected = service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
            if selected and spec["subdomain"] == name:
                self.address = f"{spec['hostname']}.{name}.{namespace.name}.svc.cluster.local:7070"

        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            folder = Path(f"{root}{mount['mountPath']}")
            folder.mkdir(parents=True)
            for name, content in namespace.files(volumes[mount["name"]]).items():
                (folder / name).write_text(content)
                (folder / name).chmod(0o640)

    def localize(self, text, daemons):
        """Fails on a path that no volume holds, and on an address that no Pod has."""
        mounts = tuple(mount["mountPath"] for mount in self.container["volumeMounts"])
        ports = {daemon.address: daemon.port for daemon in daemons}

        def place(path):
            assert path[0].startswith(mounts)
            return f"{self.root}{path[0]}"

        text = re.sub(r"/(etc|run|var/lib)/reckon[\w/.]*", place, text)
        text = re.sub(r"[\w.-]+\.local:7070", lambda host: f"localhost:{ports[host[0]]}", text)
        text = text.replace("[::]:7070", f"127.0.0.1:{self.port}")
        return text.replace("[::]:9464", f"127.0.0.1:{self.metrics_port}")

    def command(self, daemons):
        words = [self.localize(word, daemons) for word in self.container["args"]]
        for variable in self.container.get("env", []):
            label = variable["valueFrom"]["fieldRef"]["fieldPath"].split("'")[1]
            value = self.pod["metadata"]["labels"][label]
            words = [word.replace(f"$({variable['name']})", value) for word in words]
        return [BIN / self.container.get("command", ["reckond"])[0], *words]

    def configure(self, daemons, url):
        """Brings the config's volume up to date. A `repair_url` keeps its own user."""

        def relocate(line):
            own = re.sub(r"//\w+@", f"//{line[2]}@", str(url))
            return f'repair_url = "{own}"' if line[1] else f'url = "{url}"'

        (volume,) = (each for each in self.pod["spec"]["volumes"] if each["name"] == "config")
        text = self.localize(self.namespace.files(volume)["reckon.toml"], daemons)
        fresh = self.root / "etc/reckon/config/fresh"
        fresh.write_text(re.sub(r'(?m)^(repair_)?url = "\w+://(\w*).*', relocate, text))
        fresh.rename(fresh.with_name("reckon.toml"))

    def start(self, stack, daemons, url):
        self.configure(daemons, url)
        log = self.root / "log"
        process = stack.enter_context(serving(log, *self.command(daemons)))
        wait_for(lambda: answers(process, log, self.probe) and "started" in log.read_text())

    def call(self, *arguments):
        """As by `kubectl exec`."""
        return reckon("--endpoint", f"unix:{self.root}/run/reckon/reckon.sock", *arguments)

    def probe(self):
        for name in (name for name in self.container if name.endswith("Probe")):
            request = self.container[name]["httpGet"]
            assert request["port"] == "metrics"
            fetch(f"http://127.0.0.1:{self.metrics_port}{request['path']}")
