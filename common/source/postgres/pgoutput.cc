#include "common/source/postgres/pgoutput.h"

#include <optional>

#include "common/base/bytes.h"
#include "common/base/status.h"

namespace reckon::postgres {
namespace {

// PostgreSQL counts time from the start of the year 2000.
constexpr absl::Time kEpoch = absl::FromUnixSeconds(946'684'800);

std::string_view ReadName(ByteReader& in) {
  const std::string_view name = in.Raw(in.rest().find('\0'));
  in.Raw(1);
  return name;
}

bool ReadTuple(ByteReader& in, std::vector<Field>& fields) {
  for (auto count = ReadBig<uint16_t>(in); count > 0 && in.ok(); --count) {
    Field& field = fields.emplace_back(Field{in.Fixed<Field::Form>()});
    if (field.form == Field::Form::kBinary || field.form == Field::Form::kText) {
      field.bytes = in.Raw(ReadBig<uint32_t>(in));
    } else if (field.form != Field::Form::kNull && field.form != Field::Form::kOmitted) {
      return false;
    }
  }
  return true;
}

std::optional<StreamMessage> ReadRowChange(ByteReader& in) {
  RowChange change{ReadBig<uint32_t>(in)};
  while (!in.empty()) {
    const char part = in.Fixed<char>();

    std::vector<Field>& fields = part == 'N' ? change.after : change.before;
    if ((part != 'N' && part != 'O' && part != 'K') || !fields.empty() || !ReadTuple(in, fields))
      return std::nullopt;
  }
  return change;
}

Relation ReadRelation(ByteReader& in) {
  Relation relation{ReadBig<uint32_t>(in)};
  ReadName(in);  // The schema.
  ReadName(in);  // The table.
  in.Raw(1);     // The replica identity.
  for (auto count = ReadBig<uint16_t>(in); count > 0 && in.ok(); --count) {
    const bool identifies = (in.Fixed<uint8_t>() & 1) != 0;
    relation.columns.emplace_back(ReadName(in));
    if (identifies) relation.identity.push_back(relation.columns.back());
    in.Raw(8);  // The type and its modifier.
  }
  return relation;
}

Truncate ReadTruncate(ByteReader& in) {
  Truncate truncate;
  auto count = ReadBig<uint32_t>(in);
  in.Raw(1);  // Options.
  for (; count > 0 && in.ok(); --count) truncate.relations.push_back(ReadBig<uint32_t>(in));
  return truncate;
}

std::optional<StreamMessage> ReadOutput(ByteReader& in) {
  switch (in.Fixed<char>()) {
    case 'B': {
      const auto offset = ReadBig<uint64_t>(in);
      const auto micros = static_cast<int64_t>(ReadBig<uint64_t>(in));
      return Begin{offset, kEpoch + absl::Microseconds(micros), ReadBig<uint32_t>(in)};
    }
    case 'C':
      in.Raw(9);  // Flags, and where the record starts.
      return Commit{ReadBig<uint64_t>(in)};
    case 'O':
      return Origin{ReadBig<uint64_t>(in), ReadName(in)};
    case 'R':
      return ReadRelation(in);
    case 'I':
    case 'U':
    case 'D':
      return ReadRowChange(in);
    case 'T':
      return ReadTruncate(in);
    case 'Y':  // Names a type.
      return std::monostate();
    default:
      return std::nullopt;
  }
}

absl::StatusOr<StreamMessage> Checked(std::optional<StreamMessage> message, const ByteReader& in) {
  if (message && in.ok()) return *std::move(message);
  return Fail(Reason::kDatabaseError, "PostgreSQL sent a replication message that cannot be read");
}

}  // namespace

absl::StatusOr<StreamMessage> ParseOutputMessage(std::string_view bytes) {
  ByteReader in(bytes);
  return Checked(ReadOutput(in), in);
}

absl::StatusOr<StreamMessage> ParseStreamMessage(std::string_view bytes) {
  ByteReader in(bytes);
  const char kind = in.Fixed<char>();
  const auto offset = ReadBig<uint64_t>(in);
  in.Raw(8);
  std::optional<StreamMessage> message;
  if (kind == 'k') message = Keepalive{offset, in.Fixed<char>() != 0};
  if (kind == 'w' && !in.Raw(8).empty()) message = ReadOutput(in);
  return Checked(std::move(message), in);
}

std::string FeedbackMessage(uint64_t received, uint64_t stored, bool wants_reply) {
  ByteWriter out;
  out.Fixed('r');
  // Written, flushed, applied, and a time that is only shown to people.
  for (const uint64_t number : {received, stored, stored, uint64_t{0}})
    out.Fixed(BigEndian(number));
  out.Fixed(static_cast<char>(wants_reply));
  return std::string(out.view());
}

}  // namespace reckon::postgres
