#include "common/source/mysql/statement.h"

#include <sys/socket.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/row/read_as.h"
#include "common/source/mysql/stored_values.h"

namespace reckon::mysql {
namespace {

constexpr unsigned kBinaryCharset = 63;
constexpr size_t kFirstSlotBytes = 256;

std::string_view Attribute(const MYSQL_FIELD& field, mariadb_field_attr_t which) {
  MARIADB_CONST_STRING text{};
  return mariadb_field_attr(&text, &field, which) == 0 && text.str != nullptr
             ? std::string_view(text.str, text.length)
             : "";
}

// The kind of a column, and the type as which it is fetched.
std::pair<Kind, enum_field_types> FetchedAs(const MYSQL_FIELD& field) {
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
      return {Kind::kNumber, MYSQL_TYPE_LONGLONG};
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return {Kind::kNumber, field.type};
    case MYSQL_TYPE_NEWDECIMAL:
    case MYSQL_TYPE_BIT:
      return {Kind::kNumber, MYSQL_TYPE_STRING};
    case MYSQL_TYPE_DATE:
      return {Kind::kDate, field.type};
    case MYSQL_TYPE_TIME:
      return {Kind::kTime, field.type};
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return {Kind::kTimestamp, MYSQL_TYPE_DATETIME};
    default:
      break;
  }
  // MariaDB keeps JSON as text, and says so beside the type.
  if (field.type == MYSQL_TYPE_JSON || Attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME) == "json")
    return {Kind::kJson, MYSQL_TYPE_STRING};
  if (Attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME) == "uuid")
    return {Kind::kUuid, MYSQL_TYPE_STRING};
  return {field.charsetnr == kBinaryCharset && field.type != MYSQL_TYPE_NULL ? Kind::kBytes
                                                                             : Kind::kText,
          MYSQL_TYPE_STRING};
}

Form FormOf(const MYSQL_FIELD& field, Kind kind) {
  // MySQL's, which this library has no name for.
  constexpr int kVectorType = 242;
  if (static_cast<int>(field.type) == kVectorType) return Form::kVector;
  if (field.type == MYSQL_TYPE_BIT) return Form::kBits;
  if (field.type == MYSQL_TYPE_GEOMETRY) return Form::kGeometry;
  if (field.type == MYSQL_TYPE_JSON) return Form::kTypedJson;
  if (kind != Kind::kText) return Form::kPlain;
  if ((field.flags & ENUM_FLAG) != 0) return Form::kEnum;
  if ((field.flags & SET_FLAG) != 0) return Form::kSet;
  return field.type == MYSQL_TYPE_STRING ? Form::kPadded : Form::kDeclared;
}

int FloatBitsOf(const MYSQL_FIELD& field) {
  if (field.type == MYSQL_TYPE_FLOAT) return 32;
  return field.type == MYSQL_TYPE_DOUBLE ? 64 : 0;
}

}  // namespace

absl::StatusOr<Statement> Statement::Prepare(Connection& connection, const std::string& sql) {
  Statement statement(connection);
  MYSQL_STMT* const handle = statement.handle_.get();
  if (mysql_stmt_prepare(handle, sql.data(), sql.size()) != 0) return statement.Failure();
  for (const MYSQL_FIELD& field :
       std::span(mariadb_stmt_fetch_fields(handle), mysql_stmt_field_count(handle))) {
    const auto [kind, type] = FetchedAs(field);
    statement.columns_.push_back(
        {.name = {field.name, field.name_length},
         .type = {kind},
         .zoneless = field.type == MYSQL_TYPE_DATETIME,
         .form = FormOf(field, kind),
         .bits = field.type == MYSQL_TYPE_BIT ? static_cast<int>(field.length) : 0,
         .float_bits = FloatBitsOf(field)});
    statement.slots_.push_back(
        {type, field.type == MYSQL_TYPE_BIT, std::string(kFirstSlotBytes, '\0')});
    statement.binds_.push_back(
        {.buffer_type = type,
         .is_unsigned = static_cast<my_bool>((field.flags & UNSIGNED_FLAG) != 0)});
  }
  statement.width_ = statement.columns_.size();
  return statement;
}

void Statement::SetVerbatimFrom(size_t column) {
  for (Column& each : std::span(columns_).subspan(column)) {
    if (each.type.kind == Kind::kJson) each.type = {Kind::kText};
  }
}

void Statement::SetLastAsCompanionOf(size_t column) { slots_[column].companion = --width_; }

bool Statement::HasFloats(size_t first_columns) const {
  return std::ranges::any_of(std::span(slots_).first(first_columns), [](const Slot& slot) {
    return slot.type == MYSQL_TYPE_FLOAT || slot.type == MYSQL_TYPE_DOUBLE;
  });
}

absl::StatusOr<uint64_t> Statement::Execute(std::span<const Parameter> parameters) {
  std::vector<MYSQL_BIND> binds(parameters.size());
  std::vector<double> reals(parameters.size());
  std::vector<long long> integers(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto& [tag, text] = parameters[i];
    binds[i] = {.buffer = const_cast<char*>(text.data()),
                .buffer_length = text.size(),
                .buffer_type = MYSQL_TYPE_STRING};
    if (tag == Tag::kNull) binds[i].buffer_type = MYSQL_TYPE_NULL;
    if (tag == Tag::kBytes) binds[i].buffer_type = MYSQL_TYPE_BLOB;
    if (tag != kNumeral) continue;
    binds[i].buffer_type = MYSQL_TYPE_NEWDECIMAL;
    if (const std::optional<long long> integer = ParseWhole<long long>(text))
      binds[i] = {.buffer = &(integers[i] = *integer), .buffer_type = MYSQL_TYPE_LONGLONG};
    if (text.find_first_of("eE") != std::string::npos)
      binds[i] = {.buffer = &(reals[i] = ParseWhole<double>(text).value_or(0)),
                  .buffer_type = MYSQL_TYPE_DOUBLE};
  }
  MYSQL_STMT* const handle = handle_.get();
  if (mysql_stmt_bind_param(handle, binds.data()) != 0 || mysql_stmt_execute(handle) != 0 ||
      (!columns_.empty() && mysql_stmt_store_result(handle) != 0))
    return Failure();
  return columns_.empty() ? mysql_stmt_affected_rows(handle) : mysql_stmt_num_rows(handle);
}

absl::Status Statement::Bind() {
  for (size_t i = 0; i < slots_.size(); ++i) {
    binds_[i].buffer = slots_[i].bytes.data();
    binds_[i].buffer_length = slots_[i].bytes.size();
    binds_[i].length = &slots_[i].length;
    binds_[i].is_null = &slots_[i].is_null;
  }
  return mysql_stmt_bind_result(handle_.get(), binds_.data()) == 0 ? absl::OkStatus() : Failure();
}

absl::Status Statement::Fetch(absl::FunctionRef<absl::Status(RowBatch)> take) {
  absl::Status status = Stream(take);
  // Closing the statement would read all of the rows that are left.
  if (!status.ok() && ErrorNumberOf(status) == 0)
    shutdown(mysql_get_socket(connection_->get()), SHUT_RDWR);
  return status;
}

absl::Status Statement::Stream(absl::FunctionRef<absl::Status(RowBatch)> take) {
  if (mysql_stmt_execute(handle_.get()) != 0) return Failure();
  // The library prepares again, unasked, if the table has been altered.
  const std::span fields(mariadb_stmt_fetch_fields(handle_.get()),
                         mysql_stmt_field_count(handle_.get()));
  if (!std::ranges::equal(fields, slots_, [](const MYSQL_FIELD& field, const Slot& slot) {
        return FetchedAs(field).second == slot.type;
      })) {
    return Fail(Reason::kSchemaChanged, "the table's columns changed during the comparison");
  }
  RETURN_IF_ERROR(Bind());
  RowBatch rows;
  for (int fetched = 0; (fetched = mysql_stmt_fetch(handle_.get())) != MYSQL_NO_DATA;) {
    if (fetched != 0)
      RETURN_IF_ERROR(fetched == MYSQL_DATA_TRUNCATED ? FetchLongValues() : Failure());
    RETURN_IF_ERROR(WriteRow(rows.values()));
    rows.EndRow();
    if (!rows.full()) continue;
    RETURN_IF_ERROR(take(std::exchange(rows, {})));
    rows.values().Room(RowBatch::kFullBytes);
  }
  return mysql_stmt_errno(handle_.get()) != 0 ? Failure() : take(std::move(rows));
}

absl::Status Statement::FetchLongValues() {
  for (unsigned i = 0; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (slot.is_null != 0 || slot.type != MYSQL_TYPE_STRING || slot.length <= slot.bytes.size())
      continue;
    slot.bytes.resize(slot.length + slot.length / 4);
    binds_[i].buffer = slot.bytes.data();
    binds_[i].buffer_length = slot.bytes.size();
    if (mysql_stmt_fetch_column(handle_.get(), &binds_[i], i, 0) != 0) return Failure();
  }
  return Bind();
}

absl::Status Statement::WriteRow(ByteWriter& out) const {
  for (size_t i = 0; i < width_; ++i) {
    const Slot& slot = slots_[i];
    if (!slot.companion || slot.is_null != 0 || slots_[*slot.companion].is_null != 0) {
      WriteSlot(i, out);
    } else if (columns_[i].form == Form::kTypedJson) {
      WriteText({slot.bytes.data(), slot.length}, out);
    } else if (const Slot& own = slots_[*slot.companion]; own.length > 0) {
      WriteValue({Tag::kBytes, {own.bytes.data(), own.length}}, out);
    } else {
      return Fail(Reason::kLimitExceeded,
                  "a value in column {} is too long to be read exactly; raise the server's "
                  "max_allowed_packet",
                  Quoted(columns_[i].name));
    }
  }
  return absl::OkStatus();
}

void Statement::WriteSlot(size_t column, ByteWriter& out) const {
  const Slot& slot = slots_[column];
  const Type type = columns_[column].type;
  const char* const bytes = slot.bytes.data();
  if (slot.is_null != 0) return WriteNull(out);
  if (slot.type == MYSQL_TYPE_LONGLONG)
    return binds_[column].is_unsigned != 0 ? WriteUnsigned(Load<uint64_t>(bytes), out)
                                           : WriteInteger(Load<int64_t>(bytes), out);
  if (slot.type == MYSQL_TYPE_FLOAT)
    return WriteFloat(std::bit_cast<float>(Load<uint32_t>(bytes)), out);
  if (slot.type == MYSQL_TYPE_DOUBLE)
    return WriteFloat(std::bit_cast<double>(Load<uint64_t>(bytes)), out);
  if (slot.type != MYSQL_TYPE_STRING)
    return WriteTime(type.kind, *reinterpret_cast<const MYSQL_TIME*>(bytes), out);
  const std::string_view text(bytes, slot.length);
  if (slot.is_bits) return WriteUnsigned(BigEndianNumber(text), out);
  if (type.is_text() || type.kind == Kind::kBytes)
    return WriteValue({type.is_text() ? Tag::kText : Tag::kBytes, text}, out);
  // The server's own spelling has one reading.
  ReadAs(type, {Tag::kText, text}, out).IgnoreError();
}

}  // namespace reckon::mysql
