// Reads the text with which a replica's threads have stopped. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reckon::mysql {

// Such as "error 1062: Could not execute Write_rows event on table shop.orders; Duplicate entry…".
// Without `with_values`, whatever might quote a row is left out.
std::string QuoteError(uint32_t code, std::string_view text, bool with_values);

// The offset at which the event that failed ends, or zero if the text does not say. `applied` is
// the applier's position, whose file stands in where the text names none.
uint64_t FailedEventIn(std::string_view text, uint64_t applied);

// The GTID of the transaction on which one of MySQL's workers failed. Empty if the text names none.
std::string_view FailedGtidIn(std::string_view text);

// The table of the row event that failed, as "database.table". Empty if the text names none.
std::string_view FailedTableIn(std::string_view text);

}  // namespace reckon::mysql
