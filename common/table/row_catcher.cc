#include "common/table/row_catcher.h"

#include "common/row/format.h"

namespace reckon {

RowCatcher::RowCatcher(const TablePlan& plan, std::span<const WantedRow> wanted, bool keep_values,
                       PagePool& pool)
    : plan_(plan), wanted_(wanted), keep_values_(keep_values), values_(pool, kOwnBytesOfRead) {
  places_.reserve(wanted.size());
  first_places_.reserve(wanted.size());
  for (const WantedRow& row : wanted)
    first_places_.push_back(places_.try_emplace(row.key, first_places_.size()).first->second);
}

RowConsumer RowCatcher::Start() {
  absl::MutexLock lock(&mutex_);
  caught_.assign(wanted_.size(), {});
  values_.Clear();
  return [this](const RowBatch& rows) {
    RowEncoder encoder(plan_.layout, plan_.hasher);
    size_t likely = 0;
    for (size_t i = 0; i < rows.size(); ++i) RETURN_IF_ERROR(Catch(rows[i], 1, encoder, likely));
    return absl::OkStatus();
  };
}

absl::Status RowCatcher::Catch(std::string_view bytes, uint64_t copies, RowEncoder& encoder) {
  size_t likely = 0;
  return Catch(bytes, copies, encoder, likely);
}

absl::Status RowCatcher::Catch(std::string_view bytes, uint64_t copies, RowEncoder& encoder,
                               size_t& likely) {
  const DeliveredRow row(bytes, plan_.layout);
  const std::string_view values = row.values();
  RETURN_IF_ERROR(encoder.Encode(values));
  if (likely == wanted_.size() || wanted_[likely].key != encoder.key()) {
    const auto found = places_.find(encoder.key());
    if (found == places_.end()) return absl::OkStatus();
    likely = found->second;
  }
  const size_t place = first_places_[likely++];
  const RowVersion version = row.version();
  // In a table with no key, a row's version is the sum over its copies. Each is hashed first, since
  // different sets of small numbers often have the same sum.
  const uint64_t term = plan_.layout.key_width() > 0 || version.version == 0
                            ? version.version
                            : copies * plan_.hasher.TokenOf(BytesOf(version.version));
  const bool is_verbatim = !plan_.verbatim.empty();
  const Token spelling =
      is_verbatim && plan_.layout.key_width() == 0 ? plan_.hasher.TokenOf(values) : 0;
  const Fingerprint fingerprint = plan_.hasher.FingerprintOf(encoder.row());
  const std::string with_verbatim = is_verbatim ? std::string(values).append(row.verbatim()) : "";
  absl::MutexLock lock(&mutex_);
  Caught& caught = caught_[place];
  if (caught.copies == 0) caught.spelling = spelling;
  caught.is_mixed = caught.is_mixed || caught.spelling != spelling;
  caught.version = {caught.version.version + term, version.touched};
  if ((caught.copies += copies) > copies) return absl::OkStatus();
  caught.fingerprint = fingerprint;
  if (!keep_values_) return absl::OkStatus();
  ASSIGN_OR_RETURN(caught.values, values_.Put(is_verbatim ? with_verbatim : encoder.row()));
  return absl::OkStatus();
}

void RowCatcher::KeepAsUncommitted() {
  absl::MutexLock lock(&mutex_);
  uncommitted_ = std::move(caught_);
}

bool RowCatcher::IsDoubtful() const {
  absl::MutexLock lock(&mutex_);
  for (size_t i = 0; i < caught_.size(); ++i) {
    if (caught_[i].copies > 1 || (caught_[i].copies == 0 && wanted_[i].seen)) return true;
  }
  return false;
}

absl::Status RowCatcher::Visit(bool writers_ended, RowVisitor visit) const {
  const Schema& schema = plan_.layout.schema();
  ByteWriter buffer;
  absl::MutexLock lock(&mutex_);
  for (size_t i = 0; i < caught_.size(); ++i) {
    const size_t place = first_places_[i];
    const Caught& row = caught_[place];
    if (row.copies > 1 && !schema.key.empty()) {
      return Fail(Reason::kDuplicateKey, "the key is not unique: several rows have {}",
                  DescribeKey(schema, wanted_[i].key));
    }
    ASSIGN_OR_RETURN(const std::string_view values, values_.View(row.values, buffer));
    // An open transaction marks the rows that it updates or deletes, but its inserts are invisible.
    // It may have inserted a row that is absent, or another copy in a table with no key.
    const bool may_be_written = row.copies == 0 || schema.key.empty() || row.version.touched;
    const Caught& latest = uncommitted_.empty() ? row : uncommitted_[place];
    const bool is_being_written =
        latest.copies != row.copies || latest.fingerprint != row.fingerprint;
    RETURN_IF_ERROR(
        visit({row.copies, row.fingerprint, values, row.version.version,
               is_being_written || row.is_mixed || (!writers_ended && may_be_written)}));
  }
  return absl::OkStatus();
}

}  // namespace reckon
