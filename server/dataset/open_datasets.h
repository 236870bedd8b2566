#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/synchronization/mutex.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/dataset/dataset.h"

namespace reckon {

// A dataset stays open while anyone holds a loan of it.
using DatasetLoan = std::shared_ptr<Dataset>;

// Asks the holder of a loan to give it up soon. It is called on another thread, at most once, and
// never after the loan has been dropped. It must not wait for the holder.
using Recall = std::function<void()>;

// The datasets that a node has open, each with the thread that maintains it, and the connections
// and the follower that those of one database share. Thread-safe, but only one thread at a time
// may open and close. No loan may outlive it.
class OpenDatasets {
 public:
  // What `shared` refers to must outlive this.
  explicit OpenDatasets(Resources shared);
  ~OpenDatasets();

  // Closes each dataset that `next` lacks or defines otherwise. It recalls their loans, and waits
  // until all are back.
  void CloseOutdated(const Config& next);
  // Opens the config's datasets that are not open, and removes the scanned state of any that it
  // lacks. The config must outlive this.
  void OpenMissing(const Config& config);

  // Returns null if the dataset is not open. A loan for a short call needs no `recall`.
  DatasetLoan Borrow(const std::string& name, Recall recall = nullptr) const;

  // Closes the idle connections that would hold up a server's shutdown.
  void CloseIdleConnections() const;

 private:
  struct SharedDatabase;
  struct Entry;
  class Loan;

  std::unique_ptr<Entry> Open(const std::string& name, const Config& config) const;
  // The database of the open datasets that have this URL, or else a new one.
  std::shared_ptr<SharedDatabase> DatabaseAt(const std::string& url) const;
  bool IsFollowed(const SharedDatabase& database) const;

  const Resources shared_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::unique_ptr<Entry>> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
