#pragma once

#include <absl/synchronization/mutex.h>

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "common/config/config.h"
#include "reckon/v1/report.pb.h"
#include "server/jobs/first_seen.h"

namespace reckon {

// A row takes 16 bytes in memory and on disk, so all of them take at most 16 MB. A table's rows are
// written as one file whenever they change, which the first limit keeps to 1.6 MB.
inline constexpr size_t kMaxDatedRowsPerTable = 100'000;
inline constexpr size_t kMaxDatedRows = 1'000'000;

// Remembers, across jobs and restarts, when two nodes last agreed on a table and when each row that
// differs now was first reported. It stores no key, but only a hash under the secret seed.
// Thread-safe.
class DriftHistory {
 public:
  // One table on two nodes. It does not matter which of them was the source, since a failover
  // swaps them.
  struct Subject {
    static Subject Of(std::string dataset, std::string one_node, std::string other_node,
                      std::string table);

    std::string dataset;
    // In alphabetical order.
    std::string first_node;
    std::string second_node;
    std::string table;

    auto operator<=>(const Subject&) const = default;
  };

  // The part of one comparison in the history, which must outlive it. Not thread-safe.
  class Entry {
   public:
    // The comparison begins now, or else it began when NumberComparison() gave `number`.
    Entry(DriftHistory& history, Subject subject)
        : Entry(history, std::move(subject), history.NumberComparison()) {}
    Entry(DriftHistory& history, Subject subject, uint64_t number);

    // Sets `first_seen` in each row for which it is known.
    void Date(v1::Rows& rows);
    // Records the comparison, and sets `last_same` in its summary if the two nodes ever agreed.
    void Finish(v1::Summary& summary);

   private:
    DriftHistory& history_;
    const Subject subject_;
    // Tells which of two overlapping comparisons began later.
    const uint64_t number_;
    const std::shared_ptr<const DatedRows> before_;
    RowDater dater_;
  };

  // Loads what it has about the datasets, nodes and tables that the config still names.
  explicit DriftHistory(const Config& config);

  uint64_t NumberComparison();

  // Takes note that another node's job found the table the same at this moment, which ends the run
  // of every row that was first reported before it.
  void NoteAgreement(const Subject& subject, absl::Time moment);

  // Forgets the tables of these two nodes other than `tables`. The subject's own table is ignored.
  void KeepOnly(Subject nodes, std::span<const std::string> tables);

  // Writes down when each table last agreed. That changes with every job, so it is saved once for
  // all tables, while their rows are saved as soon as they change.
  absl::Status Save();

 private:
  struct Record {
    absl::Time last_same = absl::InfinitePast();
    std::shared_ptr<const DatedRows> rows = std::make_shared<DatedRows>();
    // The number of the comparison that the rows come from.
    uint64_t comparison = 0;
    // The rows could not be written, and the next comparison tries again.
    bool is_unsaved = false;
  };

  std::shared_ptr<const DatedRows> RowsOf(const Subject& subject);
  void SetRows(const Subject& subject, DatedRows rows, Record& record)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::filesystem::path RowsFile(const Subject& subject) const;

  const std::filesystem::path folder_;
  const Hasher hasher_;
  absl::Mutex mutex_;
  std::map<Subject, Record> records_ ABSL_GUARDED_BY(mutex_);
  size_t dated_rows_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t comparisons_ ABSL_GUARDED_BY(mutex_) = 0;
  bool has_unsaved_times_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace reckon
