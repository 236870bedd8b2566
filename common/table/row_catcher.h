#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include "common/base/bytes_hash.h"
#include "common/index/shelf.h"
#include "common/table/canonical_rows.h"
#include "common/table/table_reader.h"

namespace reckon {

// Picks the wanted rows out of whatever a database delivers, by their canonical keys. Where the
// plan reads verbatim, a row's values are its stored ones followed by those. What it is given must
// outlive it. Thread-safe.
class RowCatcher {
 public:
  RowCatcher(const TablePlan& plan, std::span<const WantedRow> wanted, bool keep_values,
             PagePool& pool);

  // Forgets what was caught before.
  RowConsumer Start();

  // As that consumer, with the number of copies for which each row stands.
  absl::Status Catch(const RowBatch& delivered, std::span<const uint64_t> copies);

  // Whether a lookup lost a row that the snapshot held, or found one twice. A damaged index or a
  // collation can do either, and a scan is subject to neither.
  bool IsDoubtful() const;

  // Takes what was caught for a read that saw uncommitted writes. The next read is the real one.
  void KeepAsUncommitted();

  // A row is unsteady if the read of uncommitted writes showed it otherwise. Unless the table's
  // open writers have ended, so is any row that they may have written. Where the plan reads
  // verbatim, so is one whose copies are stored in several ways, since the values stand for only
  // one of them. Call it once the database has delivered, since it holds the lock throughout.
  absl::Status Visit(bool writers_ended, RowVisitor visit) const;

 private:
  struct Caught {
    uint64_t copies = 0;
    Fingerprint fingerprint;
    RowVersion version;
    // Of the first copy as it is stored, and whether another is stored otherwise.
    Token spelling = 0;
    bool is_mixed = false;
    Shelf::Place values;
  };

  // A row that is wanted: its place among the rows that came with it, and in `caught_`.
  struct Match {
    size_t row = 0;
    size_t place = 0;
  };

  absl::StatusOr<std::vector<Match>> FindWanted(const CanonicalRows& rows) const;
  absl::Status Keep(const DeliveredRow& row, uint64_t copies, std::string_view canonical,
                    const Fingerprint& fingerprint, Caught& caught)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const TablePlan& plan_;
  std::span<const WantedRow> wanted_;
  bool keep_values_;
  // By key, where it is first among the wanted rows, and that place for each of them.
  absl::flat_hash_map<std::string_view, size_t, BytesHash> places_;
  std::vector<size_t> first_places_;
  mutable absl::Mutex mutex_;
  std::vector<Caught> caught_ ABSL_GUARDED_BY(mutex_);
  std::vector<Caught> uncommitted_ ABSL_GUARDED_BY(mutex_);
  Shelf values_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
