terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes", version = "~> 3.1" }
    helm       = { source = "hashicorp/helm", version = "~> 3.1" }
  }
}

variable "kubeconfig" {
  type = string
}

variable "agones_chart" {
  description = "Agones's chart: a path, or repository/name."
  type        = string
}

variable "fleet_chart" {
  description = "Your chart, with a Fleet that has no replicas, and its FleetAutoscaler."
  type        = string
}

provider "kubernetes" {
  config_path = var.kubeconfig
}

provider "helm" {
  kubernetes = { config_path = var.kubeconfig }
}

# Each resource depends on the one above it, so destroy works upwards.

resource "kubernetes_namespace_v1" "agones" {
  metadata {
    name = "agones-system"
  }
}

resource "helm_release" "agones" {
  name      = "agones"
  chart     = var.agones_chart
  namespace = kubernetes_namespace_v1.agones.metadata[0].name
  # The chart's pre-delete hook stalls when its pod cannot run, and the games are gone by then.
  disable_webhooks = true
}

# Its deletion ends only once the controller has released every GameServer in it.
resource "kubernetes_namespace_v1" "games" {
  metadata {
    name = "games"
  }
  depends_on = [helm_release.agones]
}

# Agones's chart makes these two only in namespaces that exist before it. Without them no server starts.
resource "kubernetes_service_account_v1" "sdk" {
  metadata {
    name      = "agones-sdk"
    namespace = kubernetes_namespace_v1.games.metadata[0].name
  }
}

resource "kubernetes_role_binding_v1" "sdk" {
  metadata {
    name      = "agones-sdk-access"
    namespace = kubernetes_namespace_v1.games.metadata[0].name
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = "agones-sdk"
  }
  subject {
    kind      = "ServiceAccount"
    name      = kubernetes_service_account_v1.sdk.metadata[0].name
    namespace = kubernetes_namespace_v1.games.metadata[0].name
  }
}

resource "helm_release" "fleet" {
  name      = "fleet"
  chart     = var.fleet_chart
  namespace = kubernetes_role_binding_v1.sdk.metadata[0].namespace
}
