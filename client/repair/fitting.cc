#include "client/repair/fitting.h"

#include "client/repair/holding.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace reckon {
namespace {

using Storage = WritableColumn::Storage;

template <typename Float>
bool WriteAsFloat(std::string_view numeral, ByteWriter& out) {
  const std::optional<Float> number = ParseWhole<Float>(numeral);
  if (number) WriteFloat(*number, out);
  return number.has_value();
}

size_t DecimalsOf(std::string_view numeral) {
  const size_t point = numeral.find('.');
  return point == std::string_view::npos ? 0 : numeral.size() - point - 1;
}

// The stored value for a canonical one, spelled as `like` is. Empty if there is none.
std::string WrittenBack(const Layout& layout, size_t place, Value value, Value like = {}) {
  ByteWriter out;
  return layout.WriteBack(place, value, like, out) ? std::string(out.view()) : "";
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

bool HoldsWhatWasSent(const Change& change, std::string_view stored_row) {
  const TargetTable& table = *change.table;
  const Layout& layout = table.plan.layout;
  if (!layout.converts()) return true;
  const Row sent = SplitValues(change.after);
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

Fitter::Fitter(const Layout& source, const TargetTable& target)
    : source_(source), lossless_(source.Lossless()), target_(target) {}

absl::StatusOr<std::string> Fitter::Fit(std::string_view source_row,
                                        std::string_view target_row) const {
  const Layout& layout = target_.plan.layout;
  const size_t width = layout.read_order().size();
  const Row source = SplitValues(source_row);
  const Row target = SplitValues(target_row);
  Row after(target_.columns().size(), {kUnset});
  if (!target.empty()) after.assign(target.begin() + static_cast<ptrdiff_t>(width), target.end());

  std::vector<std::string> fitted(width);
  bool writes = target.empty();
  ByteWriter wanted;
  ByteWriter held;
  for (size_t place = 0; place < width; ++place) {
    wanted.Clear();
    held.Clear();
    RETURN_IF_ERROR(source_.ConvertValue(place, source[place], wanted));
    if (!target.empty()) RETURN_IF_ERROR(layout.ConvertValue(place, target[place], held));
    if (wanted.view() == held.view()) continue;
    ASSIGN_OR_RETURN(fitted[place],
                     FitValue(place, source[place], source[width + place], wanted.view(),
                              Exemplar(place, target.empty() ? Value() : target[place])));
    const size_t column = layout.read_order()[place];
    after[column] = FirstValue(fitted[place]);
    writes = writes || !target_.writable.columns[column].generated;
  }
  if (!writes) return Fail(Reason::kIncompatible, "only generated columns differ");
  return JoinValues(after);
}

Value Fitter::Exemplar(size_t place, Value present) const {
  const Layout& layout = target_.plan.layout;
  if (layout.conversion(place) == nullptr) return {};
  if (IsTypical(layout, place, present)) return present;
  if (const auto sample = target_.samples.find(place); sample != target_.samples.end())
    return FirstValue(sample->second);
  constexpr std::string_view kUndashedUuid = "00000000000000000000000000000000";
  const bool fits_only_that =
      layout.model(place).column.type == Type{Kind::kUuid} &&
      target_.writable.columns[layout.read_order()[place]].max_length == kUndashedUuid.size();
  return fits_only_that ? Value{Tag::kText, kUndashedUuid} : Value();
}

std::vector<std::string> Fitter::Offers(size_t place, Value stored, Value verbatim, Value meaning,
                                        Value like) const {
  const Layout& layout = target_.plan.layout;
  const std::string own = JoinValues({verbatim});
  const std::string plain = WrittenBack(layout, place, meaning);
  if (layout.conversion(place) == nullptr) return {own, plain};
  const std::string alike = WrittenBack(layout, place, meaning, like);
  // The source's spelling comes first where it says more, as 2.50 does, or is of the same sort,
  // unless the target's column has a way of its own.
  const bool is_same_sort = source_.table().columns[source_.read_order()[place]].type ==
                            target_.columns()[layout.read_order()[place]].type;
  const bool has_other_scale = verbatim.tag == kNumeral && like.tag == Tag::kText &&
                               DecimalsOf(verbatim.payload) != DecimalsOf(like.payload);
  if (alike == plain && !has_other_scale &&
      (verbatim != stored || (is_same_sort && like.tag == Tag::kNull)))
    return {own, plain};
  return {alike, plain, own};
}

absl::StatusOr<std::string> Fitter::FitValue(size_t place, Value stored, Value verbatim,
                                             std::string_view canonical, Value like) const {
  const Layout& layout = target_.plan.layout;
  const size_t index = layout.read_order()[place];
  const Column& column = target_.columns()[index];
  const Column& origin = source_.table().columns[source_.read_order()[place]];
  ByteWriter read;
  RETURN_IF_ERROR(lossless_.ConvertValue(place, stored, read));
  const Value meaning = FirstValue(read.view());
  // A value that was misread would be miswritten, and then read back as the same mistake.
  const Conversion* const conversion = source_.conversion(place);
  if (conversion != nullptr && conversion->is_reversible && meaning != stored &&
      WrittenBack(source_, place, meaning, stored) != JoinValues({stored})) {
    return Fail(Reason::kIncompatible, "the source's value in column {} does not convert both ways",
                Quoted(column.name));
  }

  std::vector<std::string> offers = Offers(place, stored, verbatim, meaning, like);
  offers.push_back(WrittenBack(layout, place, FirstValue(canonical), like));
  for (const std::string& offer : offers) {
    ByteWriter held;
    if (offer.empty() ||
        !Hold(column, target_.writable.columns[index], origin, FirstValue(offer), held))
      continue;
    ByteWriter scanned;
    WriteScanned(target_, index, FirstValue(held.view()), scanned);
    ByteWriter compared;
    if (layout.ConvertValue(place, FirstValue(scanned.view()), compared).ok() &&
        compared.view() == canonical)
      return std::string(held.view());
  }
  return Fail(Reason::kIncompatible, "column {} cannot hold the source's value exactly",
              Quoted(column.name));
}

}  // namespace reckon
