#include "client/diff/zone_hint.h"

#include "common/report/column_tally.h"

namespace reckon {
namespace {

// One well-known zone for each common combination of an offset and a summer time.
constexpr auto kZones = std::to_array<std::string_view>(
    {"Europe/Berlin",     "Europe/London",       "Europe/Athens",      "Europe/Moscow",
     "America/New_York",  "America/Chicago",     "America/Denver",     "America/Los_Angeles",
     "America/Anchorage", "America/Halifax",     "America/Phoenix",    "America/Mexico_City",
     "America/Bogota",    "America/Caracas",     "America/Santiago",   "America/Sao_Paulo",
     "Africa/Lagos",      "Africa/Johannesburg", "Africa/Cairo",       "Asia/Jerusalem",
     "Asia/Tehran",       "Asia/Dubai",          "Asia/Karachi",       "Asia/Kolkata",
     "Asia/Kathmandu",    "Asia/Dhaka",          "Asia/Bangkok",       "Asia/Shanghai",
     "Asia/Tokyo",        "Australia/Sydney",    "Australia/Brisbane", "Australia/Adelaide",
     "Pacific/Auckland",  "Pacific/Honolulu"});

const Column& StoredColumn(const Layout& layout, size_t place) {
  return layout.table().columns[layout.read_order()[place]];
}

}  // namespace

ZoneHint::ZoneHint(const DatabasePair::Plans& plans) {
  if (!plans[kSource].ok() || !plans[kTarget].ok()) return;
  const Layout& source = plans[kSource]->layout;
  const Layout& target = plans[kTarget]->layout;
  if (source.rules().zone || source.schema().Id() != target.schema().Id()) return;
  for (const size_t column : source.schema().EncodingOrder()) {
    const Column& ours = StoredColumn(source, moved_.size());
    const Column& theirs = StoredColumn(target, moved_.size());
    // A timestamp that was read from text no longer shows whether the text named a zone.
    const Type type = source.schema().columns[column].type;
    if (type.kind == Kind::kTimestamp && (ours.type != type || theirs.type != type)) return;
    std::optional<Role>& moved = moved_.emplace_back();
    if (ours.zoneless != theirs.zoneless) moved = ours.zoneless ? kSource : kTarget;
  }
  if (std::ranges::none_of(moved_, &std::optional<Role>::has_value)) return;
  for (const std::string_view name : kZones) {
    if (const absl::StatusOr<absl::TimeZone> zone = ParseZone(name); zone.ok())
      zones_.push_back(*zone);
  }
}

bool ZoneHint::Settles(absl::TimeZone zone, std::string_view source,
                       std::string_view target) const {
  const ValueRules rules{.zone = zone};
  std::array rows = {ByteReader(source), ByteReader(target)};
  for (const std::optional<Role> moved : moved_) {
    std::array values = {ReadValue(rows[kSource]), ReadValue(rows[kTarget])};
    int64_t instant = 0;
    if (moved && values[*moved].tag == Tag::kTimestamp) {
      instant = rules.InZone(Load<int64_t>(values[*moved].payload.data()));
      values[*moved].payload = BytesOf(instant);
    }
    if (values[kSource] != values[kTarget]) return false;
  }
  return true;
}

void ZoneHint::Add(std::string_view source, std::string_view target) {
  std::erase_if(zones_, [&](absl::TimeZone zone) { return !Settles(zone, source, target); });
}

void ZoneHint::Finish(v1::Summary& summary) const {
  // The rule could also move a row that agrees now, so there must be none.
  if (zones_.empty() || summary.verdict() != v1::VERDICT_DIFFERENT || !summary.hint().empty() ||
      summary.changed() != summary.source_rows() || summary.changed() != summary.target_rows() ||
      summary.changed() == 0)
    return;
  summary.set_hint(HintFor("--zone " + zones_.front().name()));
}

}  // namespace reckon
