#include "common/table/row_catcher.h"

#include "common/row/format.h"
#include "common/row/row_encoder.h"

namespace reckon {

RowCatcher::RowCatcher(const TablePlan& plan, std::span<const WantedRow> wanted, bool keep_values,
                       PagePool& pool)
    : plan_(plan),
      wanted_(wanted),
      keep_values_(keep_values),
      // Room for all at a load of 7/8. If reserve() ran out of memory, it would break the table.
      places_(wanted.size() + wanted.size() / 7 + 1),
      values_(pool, kOwnBytesOfRead) {
  first_places_.reserve(wanted.size());
  for (const WantedRow& row : wanted)
    first_places_.push_back(places_.try_emplace(row.key, first_places_.size()).first->second);
}

RowConsumer RowCatcher::Start() {
  absl::MutexLock lock(&mutex_);
  caught_.assign(wanted_.size(), {});
  values_.Clear();
  return
      [this](const RowBatch& rows) { return Catch(rows, std::vector<uint64_t>(rows.size(), 1)); };
}

absl::Status RowCatcher::Catch(const RowBatch& delivered, std::span<const uint64_t> copies) {
  std::vector<DeliveredRow> parts;
  parts.reserve(delivered.size());
  std::vector<std::string_view> stored(delivered.size());
  for (size_t i = 0; i < stored.size(); ++i)
    stored[i] = parts.emplace_back(delivered[i], plan_.layout).values();
  ASSIGN_OR_RETURN(const CanonicalRows rows, CanonicalRows::Of(std::move(stored), plan_.layout));
  ASSIGN_OR_RETURN(const std::vector<Match> matches, FindWanted(rows));
  std::vector<std::string_view> canonical(matches.size());
  for (size_t i = 0; i < matches.size(); ++i) canonical[i] = rows.canonical()[matches[i].row];
  const std::vector<Fingerprint> fingerprints = plan_.hasher.FingerprintsOf(canonical);
  const absl::MutexLock lock(&mutex_);
  for (size_t i = 0; i < matches.size(); ++i) {
    const auto [row, place] = matches[i];
    RETURN_IF_ERROR(Keep(parts[row], copies[row], canonical[i], fingerprints[i], caught_[place]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RowCatcher::Match>> RowCatcher::FindWanted(
    const CanonicalRows& rows) const {
  // Where there is no key, a row's fingerprint stands for one.
  const std::vector<Fingerprint> fingerprints = plan_.layout.key_width() == 0
                                                    ? plan_.hasher.FingerprintsOf(rows.canonical())
                                                    : std::vector<Fingerprint>(rows.size());
  RowEncoder encoder(plan_.layout, plan_.hasher);
  std::vector<Match> matches;
  // Rows often come in the order in which they are wanted, so the next one there is tried first.
  size_t likely = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    RETURN_IF_ERROR(encoder.Adopt(rows.stored()[i], rows.canonical()[i], fingerprints[i]));
    if (likely == wanted_.size() || wanted_[likely].key != encoder.key()) {
      const auto found = places_.find(encoder.key());
      if (found == places_.end()) continue;
      likely = found->second;
    }
    matches.push_back({i, first_places_[likely++]});
  }
  return matches;
}

absl::Status RowCatcher::Keep(const DeliveredRow& row, uint64_t copies, std::string_view canonical,
                              const Fingerprint& fingerprint, Caught& caught) {
  const bool has_key = plan_.layout.key_width() > 0;
  const bool is_verbatim = !plan_.verbatim.empty();
  const Token spelling = is_verbatim && !has_key ? plan_.hasher.TokenOf(row.values()) : 0;
  if (caught.copies == 0) caught.spelling = spelling;
  caught.is_mixed = caught.is_mixed || caught.spelling != spelling;
  const RowVersion version = row.version();
  // In a table with no key, a row's version is the sum over its copies. Each is hashed first, since
  // different sets of small numbers often have the same sum.
  const uint64_t term = has_key || version.version == 0
                            ? version.version
                            : copies * plan_.hasher.TokenOf(BytesOf(version.version));
  caught.version = {caught.version.version + term, version.touched};
  if ((caught.copies += copies) > copies) return absl::OkStatus();
  caught.fingerprint = fingerprint;
  if (!keep_values_) return absl::OkStatus();
  const std::string with_verbatim =
      is_verbatim ? std::string(row.values()).append(row.verbatim()) : "";
  ASSIGN_OR_RETURN(caught.values, values_.Put(is_verbatim ? with_verbatim : canonical));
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
