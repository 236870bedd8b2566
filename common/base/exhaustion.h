// Running out of memory, threads or descriptors. Reckon itself throws nothing, but the standard
// library reports the first two by exception, and some libraries abort on all three.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <string>

namespace reckon {

// Runs one whole piece of work, such as a comparison or a call. If that cannot allocate or cannot
// start a thread, it is abandoned, and this returns a kLimitExceeded with the cause and the way
// out. What the work was changing may then be half changed, and must not be used again.
absl::Status UnlessExhausted(absl::FunctionRef<absl::Status()> work);

// Adds the way out to a message in which the system says that it has no more memory or descriptors
// for this process. Returns any other message as it is.
std::string WithWayOut(std::string message);

// The last resort, for threads and libraries that UnlessExhausted() does not cover. Where
// exhaustion would abort the process, it prints the cause and the way out, and exits with status 2.
// Call it once, before any thread starts. `program` begins the message.
void ExitOnExhaustion(const char* program);

}  // namespace reckon
