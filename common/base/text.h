// Text that comes from users and databases, and so may hold any bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reckon {

// The form in which names are matched. Text that is not UTF-8 is returned as it is.
std::string FoldCase(std::string_view name);

bool IsUtf8(std::string_view text);

// Replaces each byte that is not part of valid UTF-8 with \xNN.
std::string ValidUtf8(std::string_view text);

// Also escapes what a terminal would act on or disguise: controls, odd spaces, text outside of NFC.
std::string Inert(std::string_view text);

// Writes what Inert() would escape as \uXXXX, which JSON and PostgreSQL read back.
std::string EscapeHidden(std::string_view text);

// Inert text in double quotes, with quotes and backslashes escaped.
std::string Quoted(std::string_view text);

// A name as PostgreSQL and SQLite quote it.
std::string SqlIdentifier(std::string_view name);

std::string Hex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view hex);

}  // namespace reckon
