#include "common/repair/row_translator.h"

#include "common/base/text.h"
#include "common/repair/column_model.h"
#include "common/repair/stored_form.h"
#include "common/row/respelling.h"
#include "common/source/blank_cell.h"

namespace reckon::repair {
namespace {

// The stored value for a canonical one, spelled as `like` is. Empty if there is none.
std::string WrittenBack(const Layout& layout, size_t place, Value value, Value like = {}) {
  ByteWriter out;
  return layout.WriteBack(place, value, like, out) ? std::string(out.view()) : "";
}

bool IsBlank(Value value) {
  return value.tag == Tag::kNull ||
         ((value.tag == Tag::kText || value.tag == Tag::kBytes) && value.payload.empty());
}

}  // namespace

RowTranslator::RowTranslator(const Layout& source, const TargetTable& target)
    : source_(source), lossless_(source.Lossless()), target_(target) {}

absl::StatusOr<std::string> RowTranslator::Translate(std::string_view source_row,
                                                     std::string_view target_row) const {
  const Layout& layout = target_.plan.layout;
  const size_t width = layout.read_order().size();
  const Row source = SplitValues(source_row);
  const Row target = SplitValues(target_row);
  Row after(target_.columns().size(), {kUnset});
  if (!target.empty()) after.assign(target.begin() + static_cast<ptrdiff_t>(width), target.end());

  std::vector<std::string> translated(width);
  bool writes = target.empty();
  ByteWriter wanted;
  ByteWriter held;
  for (size_t place = 0; place < width; ++place) {
    wanted.Clear();
    held.Clear();
    RETURN_IF_ERROR(source_.ConvertValue(place, source[place], wanted));
    if (!target.empty()) RETURN_IF_ERROR(layout.ConvertValue(place, target[place], held));
    if (wanted.view() == held.view()) continue;
    Value verbatim = source[width + place];
    if (verbatim.tag == kBlank) {
      RETURN_IF_ERROR(CheckBlank(place, source[place], verbatim, held.view()));
      verbatim = source[place];
    }
    RETURN_IF_ERROR(source_.CheckCertain(place, source[place],
                                         target.empty() ? Value() : FirstValue(held.view())));
    ASSIGN_OR_RETURN(translated[place],
                     TranslateValue(place, source[place], verbatim, wanted.view(),
                                    Exemplar(place, target.empty() ? Value() : target[place])));
    const size_t column = layout.read_order()[place];
    after[column] = FirstValue(translated[place]);
    writes = writes || !target_.writable.columns[column].generated;
  }
  if (!writes) return Fail(Reason::kIncompatible, "only generated columns differ");
  return JoinValues(after);
}

absl::Status RowTranslator::CheckBlank(size_t place, Value stored, Value doubt,
                                       std::string_view held) const {
  // A new row may be one that the target has under the other reading, if the cell identifies it.
  const bool identifies = source_.key_width() == 0 || place < source_.key_width();
  const bool may_be_right = held.empty() ? identifies : IsBlank(FirstValue(held));
  if (doubt == kLikelyBlank && !may_be_right) return absl::OkStatus();
  const std::string column = Quoted(source_.table().columns[source_.read_order()[place]].name);
  if (!IsBlank(stored)) {
    return Fail(Reason::kAmbiguousValue,
                "{0} in column {1} may be NULL or text; give --null '{0}' for the first, or --null "
                "'' (null in a config)",
                Inert(stored.payload), column);
  }
  if (source_.rules().empty_as_null) return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "an empty cell of column {} may be NULL or empty text, since the file does not show "
              "that it tells them apart; give --null '' if it is NULL, --null '\\N' if it is text "
              "(null in a config), or --empty-as-null to count the two as equal",
              column);
}

Value RowTranslator::Exemplar(size_t place, Value present) const {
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

std::vector<std::string> RowTranslator::Candidates(size_t place, Value stored, Value verbatim,
                                                   Value meaning, Value like) const {
  const Layout& layout = target_.plan.layout;
  const std::string own = JoinValues({&verbatim, 1});
  const std::string plain = WrittenBack(layout, place, meaning);
  if (layout.conversion(place) == nullptr) return {own, plain};
  const std::string alike = WrittenBack(layout, place, meaning, like);
  // If the target's column has a spelling of its own, that comes first. Otherwise the source's
  // spelling does, where it says more than the canonical one (2.50) or the types are the same.
  const bool is_same_sort = source_.table().columns[source_.read_order()[place]].type ==
                            target_.columns()[layout.read_order()[place]].type;
  const bool has_other_scale = verbatim.tag == kNumeral && like.tag == Tag::kText &&
                               DecimalsIn(verbatim.payload, '.') != DecimalsIn(like.payload, '.');
  if (alike == plain && !has_other_scale &&
      (verbatim != stored || (is_same_sort && like.tag == Tag::kNull)))
    return {own, plain};
  return {alike, plain, own};
}

absl::StatusOr<std::string> RowTranslator::TranslateValue(size_t place, Value stored,
                                                          Value verbatim,
                                                          std::string_view canonical,
                                                          Value like) const {
  const Layout& layout = target_.plan.layout;
  const size_t index = layout.read_order()[place];
  const Column& column = target_.columns()[index];
  const Column& origin = source_.table().columns[source_.read_order()[place]];
  ByteWriter read;
  RETURN_IF_ERROR(lossless_.ConvertValue(place, stored, read));
  const Value meaning = FirstValue(read.view());
  // If the conversion misreads the value, the write would be wrong, and its read-back would repeat
  // the mistake. So the value has to convert back to what the source stores.
  const Conversion* const conversion = source_.conversion(place);
  if (conversion != nullptr && conversion->is_reversible && meaning != stored &&
      WrittenBack(source_, place, meaning, stored) != JoinValues({&stored, 1})) {
    return Fail(Reason::kIncompatible, "the source's value in column {} does not convert both ways",
                Quoted(column.name));
  }

  std::vector<std::string> candidates = Candidates(place, stored, verbatim, meaning, like);
  candidates.push_back(WrittenBack(layout, place, FirstValue(canonical), like));
  for (const std::string& candidate : candidates) {
    ByteWriter held;
    if (candidate.empty() || !PredictStoredValue(column, target_.writable.columns[index], origin,
                                                 FirstValue(candidate), held))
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

}  // namespace reckon::repair
