#include "common/row/conversion.h"

#include <array>

#include "common/row/converters.h"

namespace reckon {
namespace {

// A set of the classes that the table tells columns apart by: one for each form, for each kind in
// its plain form, and for three sorts of array.
class Classes {
 public:
  constexpr Classes() = default;
  constexpr explicit Classes(Kind kind) : bits_(uint64_t{1} << static_cast<int>(kind)) {}
  constexpr explicit Classes(Form form) : bits_(uint64_t{1} << (16 + static_cast<int>(form))) {}

  static constexpr Classes ArraysOf(Kind kind) {
    Classes arrays(kind);
    arrays.bits_ <<= 48;
    return arrays;
  }

  constexpr Classes operator|(Classes other) const {
    other.bits_ |= bits_;
    return other;
  }

  bool Has(const Column& column) const {
    const Classes own = column.type.array             ? ArraysOf(column.type.kind)
                        : column.form == Form::kPlain ? Classes(column.type.kind)
                                                      : Classes(column.form);
    return (bits_ & own.bits_) != 0;
  }

 private:
  uint64_t bits_ = 0;
};

constexpr Classes kCell(Kind::kText);
constexpr Classes kNumber(Kind::kNumber);
constexpr Classes kTimestamp(Kind::kTimestamp);
constexpr Classes kDate(Kind::kDate);
constexpr Classes kTime(Kind::kTime);
constexpr Classes kInterval(Kind::kInterval);
constexpr Classes kUuid(Kind::kUuid);
constexpr Classes kBytes(Kind::kBytes);
constexpr Classes kJson = Classes(Kind::kJson) | Classes(Form::kTypedJson);
constexpr Classes kPadded(Form::kPadded);
constexpr Classes kSet(Form::kSet);
constexpr Classes kBitString(Form::kBitString);
constexpr Classes kPoint(Form::kPoint);
constexpr Classes kPrintedVector(Form::kPrintedVector);
constexpr Classes kPrinted(Form::kPrinted);
constexpr Classes kMember(Form::kJsonMember);
constexpr Classes kBits(Form::kBits);
constexpr Classes kMoney(Form::kMoney);
constexpr Classes kGeometry(Form::kGeometry);
constexpr Classes kVector(Form::kVector);
constexpr Classes kNumbers = Classes::ArraysOf(Kind::kNumber);
constexpr Classes kTexts = Classes::ArraysOf(Kind::kText);
constexpr Classes kArrays = kNumbers | kTexts | Classes::ArraysOf(Kind::kTimestamp) |
                            Classes::ArraysOf(Kind::kDate) | Classes::ArraysOf(Kind::kTime) |
                            Classes::ArraysOf(Kind::kInterval) | Classes::ArraysOf(Kind::kUuid) |
                            Classes::ArraysOf(Kind::kBytes) | Classes::ArraysOf(Kind::kJson);

constexpr Classes kUndeclared = Classes(Form::kUntyped) | Classes(Form::kUntypedNumber);
// The columns whose values each have a storage class of their own.
constexpr Classes kAnyUntyped = kUndeclared | Classes(Form::kUntypedText);
// The text columns of a server.
constexpr Classes kText = Classes(Form::kDeclared) | kPadded | Classes(Form::kEnum);
constexpr Classes kDeclared = kText | Classes(Form::kUntypedText);
// All whose text may spell a value of another type.
constexpr Classes kTextual = kCell | kAnyUntyped | kText;
// The types whose text is read in the same way wherever it is found.
constexpr Classes kSpelled = kTimestamp | kDate | kTime | kInterval | kUuid | kJson | kArrays;
constexpr Classes kBinary = kBytes | kGeometry | kVector;
constexpr Classes kAnyTyped = kNumber | kBits | kMoney | kSpelled | kBinary | kText | kSet |
                              kBitString | kPoint | kPrintedVector | kPrinted;

enum When { kUnasked, kIfStated };

// A column of one of the classes `from` is read as one of the classes `as`.
struct Entry {
  Classes from;
  Classes as;
  When when;
  Conversion conversion;
};

// The first entry that fits counts.
constexpr auto kTable = std::to_array<Entry>({
    // Text, as the type of the other side.
    {kCell | kUndeclared, kNumber, kUnasked, {SpelledToTyped, TypedToSpelled}},
    {kDeclared, kNumber, kUnasked, {DeclaredToNumber, TypedToSpelled}},
    {kTextual, kMoney, kUnasked, {SpelledToMoney, TypedToSpelled}},
    {kTextual, kBits, kUnasked, {SpelledToBits, BitsToSpelled}},
    {kTextual, kSpelled, kUnasked, {SpelledToTyped, TypedToSpelled}},
    {kCell, kBinary, kUnasked, {CellToBytes, TypedToSpelled, false, CheckCellOfBytes}},
    {kCell, kPadded, kUnasked, {WithoutPadding, Unchanged}},
    {kAnyUntyped | kText, kBytes, kUnasked, {Reads<Utf8ToBytes>, BytesToSpelled}},
    {kAnyUntyped, kBinary, kUnasked, {Reads<Utf8ToBytes>, BytesToSpelled}},
    {kAnyUntyped, kText | kSet | kPrinted, kUnasked, {TypedToText, TextToUntyped}},
    {kAnyUntyped, kCell | Classes(Form::kUntyped), kIfStated, {TypedToCell, TextToUntyped}},
    {kMember,
     kAnyTyped | kCell | kAnyUntyped,
     kUnasked,
     {MemberToTyped, Unchanged, false, CheckMember}},

    // Types that engines hold in different ways.
    {kBitString, kNumber | kBits, kUnasked, {Reads<TextToBits>, NumberToBitString, true}},
    {kSet, kTexts, kUnasked, {Reads<SetToArray>, Writes<ArrayToSet>, true}},
    {kPoint, kNumbers, kUnasked, {Reads<PointToArray>, Writes<ArrayToPoint>}},
    {kPrintedVector, kNumbers, kUnasked, {SpelledToTyped, Writes<ArrayToPrintedVector>}},
    {kGeometry, kNumbers, kUnasked, {Reads<GeometryToArray>, Writes<ArrayToGeometry>}},
    {kVector, kNumbers, kUnasked, {Reads<VectorToArray>, Writes<ArrayToVector>}},

    // Pairs that mean the same only if the user says so.
    {kTime, kInterval, kIfStated, {Reads<TimeToInterval>, Writes<IntervalToTime>, true}},
    {kInterval, kTime, kIfStated, {Reads<IntervalToTime>, Writes<TimeToInterval>, true}},
    {kDate, kTimestamp, kIfStated, {Reads<DateToTimestamp>, Writes<TimestampToDate>, true}},
    {kTimestamp, kDate, kIfStated, {Reads<TimestampToDate>, Writes<DateToTimestamp>, true}},
    {kBytes, kUuid, kIfStated, {Reads<BytesToUuid>, Writes<UuidToBytes>, true}},
    {kUuid, kBytes, kIfStated, {Reads<UuidToBytes>, Writes<BytesToUuid>, true}},
    {kBytes, kJson, kIfStated, {BytesToJson, JsonToBytes}},
    {kNumber | kBits | kMoney, kJson, kIfStated, {SpelledToTyped, TextToTyped}},
    {kNumbers | kTexts, kJson, kIfStated, {Reads<ArrayToJson>, Writes<JsonToArray>, true}},
    {kPrinted | kSet, kNumber | kSpelled, kIfStated, {SpelledToTyped, TypedToSpelled}},
    {kBits, kText, kIfStated, {Reads<BitsToText>, Writes<TextToBits>, true}},
    {kBytes, kText, kIfStated, {TypedToText, Writes<Utf8ToBytes>, true}},
    {kGeometry | kVector, kText, kIfStated, {TypedToCell, TextToTyped}},
    {kNumber | kMoney | kSpelled, kText, kIfStated, {TypedToText, TextToTyped}},
});

// For a column whose model has an epoch.
constexpr Classes kCounting = kNumber | kTextual | kMember;
constexpr Conversion kFromEpoch = {EpochToTimestamp, TimestampToEpoch};

// Pairs of which neither is read as the other, but both as a third type.
struct Meeting {
  Classes one;
  Classes other;
  Type type;
  Form form = Form::kPlain;
};

constexpr auto kMeetings = std::to_array<Meeting>({
    {kBitString, Classes(Form::kUntypedNumber), {Kind::kNumber}},
    {kMember, Classes(Form::kUntypedNumber), {Kind::kNumber}},
    {kMember, Classes(Form::kUntyped), {Kind::kText}, Form::kUntyped},
    {kGeometry, kPoint, {Kind::kNumber, true}},
    {kVector, kPrintedVector | kDeclared, {Kind::kNumber, true}},
});

const Entry* FindEntry(const Column& column, const Column& as) {
  for (const Entry& entry : kTable) {
    if (entry.from.Has(column) && entry.as.Has(as)) return &entry;
  }
  return nullptr;
}

// A value's inner types can count only where both sides have them.
Model ModelLike(const Column& column) {
  return {{.type = column.type,
           .form = column.form == Form::kTypedJson ? Form::kPlain : column.form,
           .bits = column.bits,
           .float_bits = column.float_bits,
           .money_decimals = column.money_decimals,
           .money_zero = column.money_zero}};
}

}  // namespace

Model Model::Stated(Type type) {
  return {{.type = type, .form = type.is_text() ? Form::kDeclared : Form::kPlain}, true};
}

std::optional<Model> AgreeOnModel(const Column& one, const Column& other) {
  if (one.form == Form::kTypedJson && other.form == Form::kTypedJson)
    return Model{{.type = one.type, .form = one.form}};
  for (const auto& [from, as] : {std::pair(&one, &other), {&other, &one}}) {
    for (const Meeting& meeting : kMeetings) {
      if (meeting.one.Has(*from) && meeting.other.Has(*as))
        return Model{{.type = meeting.type, .form = meeting.form}};
    }
  }
  for (const auto& [from, as] : {std::pair(&one, &other), {&other, &one}}) {
    const Entry* const entry = FindEntry(*from, *as);
    if (entry != nullptr && entry->when == kUnasked) return ModelLike(*as);
  }
  const std::optional<Type> imported = one.imports_as ? one.imports_as : other.imports_as;
  if (imported) return Model{{.type = *imported}};
  // Two codes for one character can be told apart only within one character set.
  if (one.type == other.type && one.lossy_charset != other.lossy_charset)
    return Model{{.type = one.type, .form = Form::kDeclared}};
  return std::nullopt;
}

std::optional<Type> CommonType(const Column& one, const Column& other) {
  if (const std::optional<Model> model = AgreeOnModel(one, other)) {
    // Stated as a number, the text of binary digits would be read as a decimal one.
    const bool spells_bits = kBits.Has(model->column) &&
                             ((kCell | kDeclared).Has(one) || (kCell | kDeclared).Has(other));
    return spells_bits ? Type{Kind::kText} : model->column.type;
  }
  // Of two that both serve, the earlier can hold all values of the later.
  for (const Kind kind :
       {Kind::kTimestamp, Kind::kInterval, Kind::kUuid, Kind::kJson, Kind::kNumber, Kind::kText}) {
    const Model model = Model::Stated({kind});
    const auto reads = [&](const Column& column) {
      return column.type == model.column.type || FindConversion(column, model) != nullptr;
    };
    const bool is_at_hand = one.type == Type{kind} || other.type == Type{kind};
    if ((is_at_hand || kind == Kind::kText) && reads(one) && reads(other)) return Type{kind};
  }
  return std::nullopt;
}

std::string StoredAs(const Column& column) {
  if (column.type.array || (kDeclared | kPrinted | kJson).Has(column) ||
      column.form == Form::kPlain)
    return NameOf(column.type);
  if (column.form == Form::kPrintedVector) return std::string(NameOf(Form::kVector));
  return std::string(NameOf(kUndeclared.Has(column) ? Form::kUntyped : column.form));
}

const Conversion* FindConversion(const Column& column, const Model& model) {
  if (model.epoch && kCounting.Has(column)) return &kFromEpoch;
  const Entry* const entry = FindEntry(column, model.column);
  return entry == nullptr ? nullptr : &entry->conversion;
}

}  // namespace reckon
