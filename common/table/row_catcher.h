#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include "common/base/bytes_hash.h"
#include "common/index/shelf.h"
#include "common/row/row_encoder.h"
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

  // Takes the bytes of a DeliveredRow.
  absl::Status Catch(std::string_view bytes, uint64_t copies, RowEncoder& encoder);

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

  // Rows often come in the order in which they are wanted. `likely` is the place to try first, and
  // moves on with each row that is caught.
  absl::Status Catch(std::string_view bytes, uint64_t copies, RowEncoder& encoder, size_t& likely);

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
