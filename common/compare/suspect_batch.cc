#include "common/compare/suspect_batch.h"

#include "common/protocol/limits.h"

namespace reckon {
namespace {

size_t KeyBytes(const Suspect& suspect) {
  return suspect.key.size() + suspect.source.stored_key.size() + suspect.target.stored_key.size();
}

}  // namespace

bool SuspectBatch::HasRoomFor(const Suspect& suspect) const {
  return cases_.size() < kMaxWantedRows && key_bytes_ + KeyBytes(suspect) <= kMaxWantedBytes;
}

void SuspectBatch::Add(const Suspect& suspect, bool proven) {
  key_bytes_ += KeyBytes(suspect);
  Case& added = cases_.emplace_back(Case{Evidence(suspect, has_key_)});
  if (!proven) return;
  added.finding = Finding::kDrift;
  added.evidence.NoteRead(kSource, {suspect.source.copies});
  added.evidence.NoteRead(kTarget, {suspect.target.copies});
}

SuspectBatch::Cases SuspectBatch::Open() {
  Cases open;
  for (Case& each : cases_) {
    if (each.finding == Finding::kOpen) open.push_back(&each);
  }
  return open;
}

absl::Status SuspectBatch::Ask(Role role, const Cases& cases, const ReadMode& mode) {
  // More than the framing of one key's fields.
  constexpr size_t kOverheadBytes = 16;
  v1::ExchangeRequest request;
  size_t bytes = 0;
  for (const Case* each : cases) {
    WantedRow row = each->evidence.Wanted(role, mode.insist);
    const size_t size = row.key.size() + row.stored_key.size() + kOverheadBytes;
    if ((bytes += size) > kMaxFrameBytes - kOverheadBytes) {
      request.mutable_rows()->set_more(true);
      RETURN_IF_ERROR(sides_[role]->Ask(request));
      request.mutable_rows()->Clear();
      bytes = size;
    }
    v1::GetRows::Key& key = *request.mutable_rows()->add_keys();
    key.set_canonical(std::move(row.key));
    key.set_stored(std::move(row.stored_key));
    key.set_seen(row.seen);
  }
  request.mutable_rows()->set_drain_millis(
      static_cast<uint32_t>(absl::ToInt64Milliseconds(mode.writer_wait)));
  return sides_[role]->Ask(request);
}

absl::Status SuspectBatch::Collect(Role role, const Cases& cases, const ReadMode& mode) {
  for (Case* each : cases) {
    ASSIGN_OR_RETURN(const CurrentRow row, sides_[role]->ReadRow());
    if (row.copies > 0 && !each->evidence.is_waived()) {
      ASSIGN_OR_RETURN(const bool ignored, ignores_(row.values));
      if (ignored) each->evidence.Waive();
      ignored_ += ignored ? 1 : 0;
    }
    if (mode.kind == ReadMode::Kind::kSample) {
      each->evidence.NoteSample(role, row);
      continue;
    }
    auto& [offset, size] = each->values[role];
    if (size != row.values.size() ||
        row.fingerprint != each->evidence.last_read(role).fingerprint) {
      offset = values_.size();
      size = row.values.size();
      RETURN_IF_ERROR(values_.Append(row.values));
    }
    each->evidence.NoteRead(role, row);
  }
  return sides_[role]->EndAnswer();
}

absl::Status SuspectBatch::Read(Role role, const Cases& cases, const ReadMode& mode) {
  if (cases.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Ask(role, cases, mode));
  return Collect(role, cases, mode);
}

absl::Status SuspectBatch::ReadBoth(const Cases& cases, const ReadMode& mode) {
  for (const Role role : {kTarget, kSource}) RETURN_IF_ERROR(Ask(role, cases, mode));
  for (const Role role : {kTarget, kSource}) RETURN_IF_ERROR(Collect(role, cases, mode));
  return absl::OkStatus();
}

absl::Status SuspectBatch::Report(RowReport& report, const RowObserver& on_row) {
  std::array<ByteWriter, 2> values;
  for (const Case& each : cases_) {
    if (each.finding == Finding::kCleared) continue;
    std::array<CurrentRow, 2> rows;
    for (const Role role : {kSource, kTarget}) {
      values[role].Clear();
      RETURN_IF_ERROR(
          values_.Read(each.values[role].first, each.values[role].second, values[role]));
      rows[role] = each.evidence.last_read(role);
      rows[role].values = values[role].view();
    }
    const bool settled = each.finding == Finding::kDrift;
    if (on_row) RETURN_IF_ERROR(on_row(report.schema(), each.evidence, rows, settled));
    RETURN_IF_ERROR(report.Add(each.evidence.key(), rows[kSource], rows[kTarget], settled));
  }
  cases_.clear();
  key_bytes_ = 0;
  values_.Clear();
  return absl::OkStatus();
}

}  // namespace reckon
