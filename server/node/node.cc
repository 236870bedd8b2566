#include "server/node/node.h"

#include <absl/time/clock.h>
#include <malloc.h>

#include <map>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/config/changes.h"
#include "common/net/certificates.h"
#include "common/protocol/messages.h"
#include "server/dataset/repair_source.h"

namespace reckon {

Node::Node(Config first, Metrics& metrics)
    : metrics_(metrics),
      instance_(Random<uint64_t>() | 1),
      configs_{std::move(first)},
      loaded_(absl::Now()),
      pool_(config().memory_bytes, config().state_dir),
      leases_(config().lease),
      datasets_({config(), instance_, pool_, Storage(config().filters), leases_, metrics}) {
  datasets_.OpenMissing(config());
  housekeeper_ = std::jthread([this](const std::stop_token& stop) {
    while (Sleep(absl::Seconds(1), stop)) {
      leases_.Expire(SteadyNow());
      datasets_.CloseIdleConnections();
      // The allocator would keep what scans and comparisons have freed.
      if (leases_.active() == 0) malloc_trim(0);
    }
  });
}

const Config& Node::config() const {
  absl::MutexLock lock(&mutex_);
  return configs_.back();
}

absl::Status Node::Reload(absl::StatusOr<Config> read) {
  absl::Status outcome = read.ok() ? CheckReloadable(config(), *read) : read.status();
  if (outcome.ok() && read->definition != config().definition) {
    datasets_.CloseOutdated(*read);
    {
      absl::MutexLock lock(&mutex_);
      configs_.push_back(*std::move(read));
    }
    datasets_.OpenMissing(config());
  }
  absl::MutexLock lock(&mutex_);
  last_reload_ = outcome;
  if (outcome.ok()) loaded_ = absl::Now();
  return outcome;
}

absl::StatusOr<DatasetLoan> Node::FindDataset(const std::string& name, Recall recall) const {
  if (DatasetLoan loan = datasets_.Borrow(name, std::move(recall))) return loan;
  const Config& now = config();
  if (now.datasets.contains(name))
    return Fail(Reason::kBusy, "node {} is reloading dataset {}", now.node, name);
  return Fail(Reason::kNotFound, "node {} has no dataset {}", now.node, Quoted(name));
}

Host Node::host(const Recall& recall) const {
  const auto find = [this, recall, loans = std::make_shared<std::map<std::string, DatasetLoan>>()](
                        const std::string& name) -> absl::StatusOr<Dataset*> {
    if (!loans->contains(name)) {
      ASSIGN_OR_RETURN(DatasetLoan loan, FindDataset(name, recall));
      loans->emplace(name, std::move(loan));
    }
    return loans->at(name).get();
  };
  return {
      .open = [find](const std::string& name, const std::string& table,
                     std::stop_token stop) -> absl::StatusOr<std::unique_ptr<Replica>> {
        ASSIGN_OR_RETURN(Dataset* const dataset, find(name));
        return dataset->Open(table, std::move(stop));
      },
      .read_position = [find](const std::string& name, const std::string& table,
                              const std::stop_token& stop) -> absl::StatusOr<v1::Position> {
        ASSIGN_OR_RETURN(Dataset* const dataset, find(name));
        return dataset->ReadPosition(table, stop);
      },
      .read_heartbeat = [find](const std::string& name, const std::string& /*table*/,
                               const std::stop_token& stop) -> absl::StatusOr<v1::Heartbeat> {
        ASSIGN_OR_RETURN(Dataset* const dataset, find(name));
        return dataset->ReadHeartbeat(stop);
      },
      .open_for_repair = [find](const v1::Open& open,
                                std::stop_token stop) -> absl::StatusOr<std::unique_ptr<Replica>> {
        ASSIGN_OR_RETURN(Dataset* const dataset, find(open.dataset()));
        return OpenRepairSource(*dataset, open, std::move(stop));
      },
      .read_whole_position = [find](const std::string& name, const std::string& /*table*/,
                                    const std::stop_token& stop) -> absl::StatusOr<v1::Position> {
        ASSIGN_OR_RETURN(Dataset* const dataset, find(name));
        return dataset->ReadWholePosition(stop);
      },
      .read_roots = [find](const v1::GetRoots& request, v1::Roots& roots,
                           const std::stop_token& stop) -> absl::Status {
        ASSIGN_OR_RETURN(Dataset* const dataset, find(request.dataset()));
        return dataset->ReadRoots(request, roots, stop);
      }};
}

v1::GetStatusResponse Node::Status() const {
  const Config& now = config();
  v1::GetStatusResponse status;
  status.set_node(now.node);
  status.set_version(Version());
  status.set_leases(leases_.active());
  for (const auto& [name, addresses] : now.peers) status.add_peers(name);
  for (const auto& [name, settings] : now.datasets) {
    v1::DatasetStatus& described = *status.add_datasets();
    described.set_name(name);
    if (const DatasetLoan dataset = datasets_.Borrow(name)) dataset->Describe(described);
  }
  if (now.tls) {
    const TlsExpiry expiry = ReadTlsExpiry(*now.tls);
    *status.mutable_certificate_expiry() = ToTimestamp(expiry.certificate);
    *status.mutable_authority_expiry() = ToTimestamp(expiry.authority);
  }
  absl::MutexLock lock(&mutex_);
  *status.mutable_config_loaded() = ToTimestamp(loaded_);
  if (!last_reload_.ok()) *status.mutable_reload_failure() = ToFailure(last_reload_);
  return status;
}

}  // namespace reckon
