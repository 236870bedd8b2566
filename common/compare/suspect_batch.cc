#include "common/compare/suspect_batch.h"

#include "common/protocol/limits.h"

namespace reckon {
namespace {

// While both sides read it, a case takes about 1 KB outside of the pool. With this many a run was
// measured to take 290 MB beyond the pool, and 370 MB with as many as one read allows.
constexpr size_t kMaxCases = 150'000;
static_assert(kMaxCases <= kMaxWantedRows);

size_t KeyBytes(const Suspect& suspect) {
  return suspect.key.size() + suspect.source.stored_key.size() + suspect.target.stored_key.size();
}

}  // namespace

bool SuspectBatch::HasRoomFor(const Suspect& suspect) const {
  return cases_.size() < kMaxCases && key_bytes_ + KeyBytes(suspect) <= kMaxWantedBytes;
}

SuspectBatch::Case& SuspectBatch::Add(const Suspect& suspect, bool proven) {
  key_bytes_ += KeyBytes(suspect);
  Case& added = cases_.emplace_back(Case{Evidence(suspect, !schema_.key.empty())});
  if (!proven) return added;
  added.is_proven = true;
  added.finding = Finding::kDrift;
  added.evidence.NoteRead(kSource, {suspect.source.copies, suspect.source.fingerprint});
  added.evidence.NoteRead(kTarget, {suspect.target.copies, suspect.target.fingerprint});
  return added;
}

SuspectBatch::Cases SuspectBatch::Open() {
  Cases open;
  for (Case& each : cases_) {
    if (each.finding == Finding::kOpen) open.push_back(&each);
  }
  return open;
}

absl::Status SuspectBatch::Ask(Role role, const Cases& cases, const ReadMode& mode) {
  std::vector<WantedRow> wanted;
  wanted.reserve(cases.size());
  for (const Case* each : cases) wanted.push_back(each->evidence.Wanted(role, mode.insist));
  return sides_[role]->AskForRows(wanted, mode.writer_wait);
}

absl::Status SuspectBatch::Collect(Role role, const Cases& cases, const ReadMode& mode) {
  for (Case* each : cases) {
    ASSIGN_OR_RETURN(const CurrentRow row, sides_[role]->ReadRow());
    RETURN_IF_ERROR(WaiveIfIgnored(row, *each));
    if (mode.kind == ReadMode::Kind::kSample) {
      each->evidence.NoteSample(role, row);
      continue;
    }
    if (each->values[role].size != row.values.size() ||
        row.fingerprint != each->evidence.last_read(role).fingerprint)
      RETURN_IF_ERROR(KeepValues(role, row.values, *each));
    each->evidence.NoteRead(role, row);
  }
  return sides_[role]->EndAnswer();
}

absl::Status SuspectBatch::WaiveIfIgnored(const CurrentRow& row, Case& owner) {
  if (!options_.ignores || row.copies <= owner.ignored_copies) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_ignored, options_.ignores(schema_, row.values));
  if (!is_ignored) return absl::OkStatus();
  owner.evidence.Waive();
  ignored_ += row.copies - owner.ignored_copies;
  owner.ignored_copies = row.copies;
  return absl::OkStatus();
}

absl::Status SuspectBatch::KeepValues(Role role, std::string_view values, Case& owner) {
  if (!set_aside_.empty()) return Fail(Reason::kInternal, "an earlier batch is still unreported");
  ASSIGN_OR_RETURN(owner.values[role], values_.Put(values));
  return absl::OkStatus();
}

absl::Status SuspectBatch::Read(Role role, const Cases& cases, const ReadMode& mode) {
  if (cases.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(Ask(role, cases, mode));
  return Collect(role, cases, mode);
}

absl::Status SuspectBatch::ReadBoth(const Cases& cases, const ReadMode& mode) {
  RETURN_IF_ERROR(AskBoth(cases, mode));
  return CollectBoth(cases, mode);
}

absl::Status SuspectBatch::AskBoth(const Cases& cases, const ReadMode& mode) {
  for (const Role role : {kTarget, kSource}) RETURN_IF_ERROR(Ask(role, cases, mode));
  return absl::OkStatus();
}

absl::Status SuspectBatch::CollectBoth(const Cases& cases, const ReadMode& mode) {
  for (const Role role : {kTarget, kSource}) RETURN_IF_ERROR(Collect(role, cases, mode));
  return absl::OkStatus();
}

absl::Status SuspectBatch::ReadValuesOfProven() {
  // With a key, only a changed row's report has values. Without one, the values name the row.
  const bool has_key = !schema_.key.empty();
  Cases cases;
  for (Case& each : cases_) {
    const Evidence& seen = each.evidence;
    if (each.is_proven &&
        (!has_key || seen.last_read(kSource).copies == seen.last_read(kTarget).copies))
      cases.push_back(&each);
  }
  if (cases.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(AskBoth(cases, {}));
  for (const Role role : {kTarget, kSource}) {
    for (Case* each : cases) {
      ASSIGN_OR_RETURN(const CurrentRow row, sides_[role]->ReadRow());
      if (!has_key || row.fingerprint == each->evidence.last_read(role).fingerprint)
        RETURN_IF_ERROR(KeepValues(role, row.values, *each));
    }
    RETURN_IF_ERROR(sides_[role]->EndAnswer());
  }
  return absl::OkStatus();
}

absl::Status SuspectBatch::Report(RowReport& report) {
  SetAside();
  return ReportSetAside(report);
}

void SuspectBatch::SetAside() {
  set_aside_.swap(cases_);
  key_bytes_ = 0;
}

absl::Status SuspectBatch::ReportSetAside(RowReport& report) {
  if (set_aside_.empty()) return absl::OkStatus();
  std::array<ByteWriter, 2> buffers;
  // Each is freed at once, since meanwhile the sides need ever more memory for the next batch.
  for (; !set_aside_.empty(); set_aside_.pop_front()) {
    const Case& each = set_aside_.front();
    if (each.finding == Finding::kCleared) continue;
    std::array<CurrentRow, 2> rows;
    for (const Role role : {kSource, kTarget}) {
      rows[role] = each.evidence.last_read(role);
      ASSIGN_OR_RETURN(rows[role].values, values_.View(each.values[role], buffers[role]));
    }
    const bool settled = each.finding == Finding::kDrift;
    if (options_.on_row) RETURN_IF_ERROR(options_.on_row(schema_, each.evidence, rows, settled));
    const std::string& key = each.evidence.key();
    RETURN_IF_ERROR(each.blocks_as
                        ? report.AddBlocking(key, rows[kSource], rows[kTarget], *each.blocks_as)
                        : report.Add(key, rows[kSource], rows[kTarget], settled));
  }
  values_.Clear();
  return absl::OkStatus();
}

}  // namespace reckon
