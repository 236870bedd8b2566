#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <span>

#include "common/config/config.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// The moment that a complete comparison vouches for, which is that of its older side.
absl::Time MomentOf(const v1::Summary& summary);

// The latest comparison with the dataset's own source that this node ran, for each dataset, target
// and table, and what other nodes found on this one. It outlasts a restart, so that known drift
// does not vanish from status and metrics. Thread-safe.
class Results {
 public:
  // Loads the stored results whose dataset, source, target and table the config still has.
  explicit Results(const Config& config);

  // A summary with no table stands for all of its target's tables, and one with no target for all
  // of the dataset's. Returns whether the verdict, its reason or the number of differing rows
  // changed.
  bool Record(const std::string& dataset, const v1::Summary& summary);
  // Forgets the target's other tables.
  void KeepOnly(const std::string& dataset, const std::string& peer,
                std::span<const std::string> tables);
  void Forget(const std::string& dataset);
  // Forgets those whose dataset, source, target or table the config no longer has.
  void KeepCurrent(const Config& config);

  // What this node has found on one target, for delivery to it.
  v1::ReceivedResults OfTarget(const std::string& dataset, const std::string& target) const;
  // Takes the place of all that was received for the dataset before.
  void Receive(const std::string& dataset, v1::ReceivedResults results);

  void Describe(v1::DatasetStatus& status) const;
  absl::Status Save() const;

 private:
  // By target and table.
  using Comparisons = std::map<std::pair<std::string, std::string>, v1::Comparison>;

  const std::string node_;
  const std::filesystem::path file_;
  // Keeps an older save from overwriting a newer one, without holding up readers.
  mutable absl::Mutex saving_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::map<std::string, Comparisons> latest_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, v1::ReceivedResults> received_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
