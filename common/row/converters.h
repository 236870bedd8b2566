// The functions that the table of conversions is made of. Each is a Conversion's `read` or `write`,
// or else a Mapping, which can serve as either.
#pragma once

#include "common/row/conversion.h"

namespace reckon {

using ReadFunction = absl::Status(Value stored, const Converting& where, ByteWriter& out);
using WriteFunction = bool(Value value, Value like, const Converting& where, ByteWriter& out);
using CheckFunction = absl::Status(Value stored, Value replaced, const Converting& where);
// Writes nothing and returns false for a value that has no counterpart.
using Mapping = bool(Value value, const Converting& where, ByteWriter& out);

template <Mapping* map>
absl::Status Reads(Value stored, const Converting& where, ByteWriter& out) {
  if (!map(stored, where, out)) WriteValue(stored, out);
  return absl::OkStatus();
}

template <Mapping* map>
bool Writes(Value value, Value /*like*/, const Converting& where, ByteWriter& out) {
  return map(value, where, out);
}

// Text that spells a value of another type. These are in text_converters.cc.

ReadFunction SpelledToTyped;
WriteFunction TypedToSpelled;
// Digits with a leading zero or a plus are an identifier, unless the user has stated the type.
ReadFunction DeclaredToNumber;
// Also with a currency's symbol.
ReadFunction SpelledToMoney;
// As many binary digits as the column has bits, or else a decimal number.
ReadFunction SpelledToBits;
WriteFunction BitsToSpelled;
ReadFunction WithoutPadding;
WriteFunction Unchanged;
WriteFunction BytesToSpelled;
// Bytes become the text that they are in UTF-8, or in a cell \x and hex.
ReadFunction TypedToText;
ReadFunction TypedToCell;
WriteFunction TextToTyped;
WriteFunction TextToUntyped;
ReadFunction BytesToJson;
WriteFunction JsonToBytes;
Mapping Utf8ToBytes;

// What pipelines and their files hold. These are in file_converters.cc.

// Text that is no number is read as a timestamp.
ReadFunction EpochToTimestamp;
WriteFunction TimestampToEpoch;
// From \x and hex, as PostgreSQL prints bytes, or else from DuckDB's escapes.
ReadFunction CellToBytes;
CheckFunction CheckCellOfBytes;
ReadFunction MemberToTyped;
CheckFunction CheckMember;

// Bits, times and UUIDs. These are in scalar_converters.cc.

Mapping BitsToText;
Mapping TextToBits;
WriteFunction NumberToBitString;
Mapping TimeToInterval;
Mapping IntervalToTime;
Mapping DateToTimestamp;
Mapping TimestampToDate;
Mapping BytesToUuid;
Mapping UuidToBytes;

// What is compared as an array. These are in array_converters.cc.

Mapping SetToArray;
Mapping ArrayToSet;
Mapping PointToArray;
Mapping ArrayToPoint;
Mapping ArrayToPrintedVector;
// Only a point without a reference system.
Mapping GeometryToArray;
Mapping ArrayToGeometry;
Mapping VectorToArray;
Mapping ArrayToVector;
Mapping ArrayToJson;
Mapping JsonToArray;

}  // namespace reckon
