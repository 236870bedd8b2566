#include "common/repair/stored_form.h"

#include "common/base/units.h"

namespace reckon::repair {
namespace {

using Storage = WritableColumn::Storage;

template <typename Float>
bool WriteAsFloat(std::string_view numeral, ByteWriter& out) {
  const std::optional<Float> number = ParseWhole<Float>(numeral);
  if (number) WriteFloat(*number, out);
  return number.has_value();
}

}  // namespace

void WriteScanned(const TargetTable& table, size_t column, Value verbatim, ByteWriter& out) {
  const Storage storage = table.writable.columns[column].storage;
  if (verbatim.tag == kNumeral && storage != Storage::kExact) {
    const bool keeps_integers = storage == Storage::kAnyClass || storage == Storage::kNumeric;
    if (const auto integer = ParseWhole<int64_t>(verbatim.payload); integer && keeps_integers)
      return WriteInteger(*integer, out);
    if (storage == Storage::kFloat ? WriteAsFloat<float>(verbatim.payload, out)
                                   : WriteAsFloat<double>(verbatim.payload, out))
      return;
  }
  const Type type = table.columns()[column].type;
  if (!type.array) return WriteAsStored(type, verbatim, out);
  // The text of an array shows the padding of char(n), which a scan drops.
  ByteWriter padded;
  WriteAsStored(type, verbatim, padded);
  table.writable.columns[column].rounding.Apply(FirstValue(padded.view()), out);
}

std::string ScannedRow(const TargetTable& table, const Row& verbatim, size_t width) {
  ByteWriter stored;
  for (const size_t column : std::span(table.plan.layout.read_order()).first(width))
    WriteScanned(table, column, verbatim[column], stored);
  return std::string(stored.view());
}

bool StoresWhatWasSent(const RowWrite& write, std::string_view stored_row) {
  const TargetTable& table = *write.table;
  const Layout& layout = table.plan.layout;
  if (!layout.converts()) return true;
  const Row sent = SplitValues(write.after);
  const Row stored = SplitValues(stored_row);
  for (size_t place = 0; place < stored.size(); ++place) {
    const size_t index = layout.read_order()[place];
    const WritableColumn& column = table.writable.columns[index];
    if (layout.conversion(place) == nullptr || column.generated || column.respells) continue;
    ByteWriter expected;
    WriteScanned(table, index, sent[index], expected);
    if (FirstValue(expected.view()) != stored[place]) return false;
  }
  return true;
}

}  // namespace reckon::repair
