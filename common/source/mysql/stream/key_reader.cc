#include "common/source/mysql/stream/key_reader.h"

#include <algorithm>

#include "common/base/text.h"

namespace reckon::mysql {

absl::StatusOr<KeyReader> KeyReader::Make(LoggedTable table, const Layout& layout) {
  if (!std::ranges::equal(table.columns, layout.table().columns, {}, &LoggedColumn::name,
                          &Column::name))
    return Fail(Reason::kSchemaChanged, "the table's columns changed");
  if (layout.key_width() == 0) return Fail(Reason::kIncompatible, "the table has no key");
  for (const LoggedColumn& column : table.columns) {
    // The log gives no size for a time with a fraction in this format.
    if (column.declared_type.find(") /* mariadb-5.3 */") == std::string::npos) continue;
    return Fail(Reason::kIncompatible,
                "column {} has a format that the binary log does not describe, until the table is "
                "rebuilt with ALTER TABLE … FORCE",
                Quoted(column.name));
  }
  const auto key = std::span(layout.read_order()).first(layout.key_width());
  for (const size_t index : key) {
    const LoggedColumn& column = table.columns[index];
    if (column.meaning != LoggedColumn::Meaning::kOpaque) continue;
    return Fail(Reason::kIncompatible,
                "the key's column {} is of the type {}, which Reckon cannot read in the binary log",
                Quoted(column.name), Inert(column.declared_type));
  }
  return KeyReader(std::move(table), {key.begin(), key.end()});
}

absl::Status KeyReader::Read(const Rows& rows,
                             absl::FunctionRef<absl::Status(const RowChange&)> visit) {
  if (!table_.Fits(*rows.table))
    return Fail(Reason::kSchemaChanged, "the table has other columns in the binary log");
  return splitter_.Split(rows, [&](const RowImages& images) {
    RETURN_IF_ERROR(WriteKey(images.before, {}, before_));
    RETURN_IF_ERROR(WriteKey(images.after, images.before, after_));
    return visit({rows.operation, before_.view(), after_.view(), images});
  });
}

absl::Status KeyReader::WriteKey(std::span<const Field> image, std::span<const Field> earlier,
                                 ByteWriter& out) const {
  out.Clear();
  if (image.empty()) return absl::OkStatus();
  for (const size_t index : key_) {
    const bool is_left_alone = image[index].state == Field::State::kAbsent && !earlier.empty();
    const Field& field = is_left_alone ? earlier[index] : image[index];
    if (WriteField(table_.columns[index], field, out)) continue;
    return Fail(Reason::kIncompatible, "the binary log {} the key's column {}",
                field.state == Field::State::kAbsent ? "has a minimal row image without"
                                                     : "has a value that Reckon cannot read in",
                Quoted(table_.columns[index].name));
  }
  return absl::OkStatus();
}

}  // namespace reckon::mysql
