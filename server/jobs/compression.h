// What a job stores about thousands of tables is nearly the same for each, so it is compressed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reckon {

// Gives a Zstandard frame. Its first four bytes begin nothing else that a job stores.
std::string Compress(std::string_view bytes);
bool IsCompressed(std::string_view bytes);
// Leaves alone what takes only a few blocks of a disk.
std::string CompressIfLarge(std::string bytes);

// Undoes either. Returns nothing if the frame is damaged.
std::optional<std::string> Decompress(std::string bytes);

}  // namespace reckon
