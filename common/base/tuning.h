#pragma once

namespace reckon {

// Changes those defaults of the libraries that cost Reckon much time or memory. Call it once,
// before any thread starts.
void TuneLibraries();

}  // namespace reckon
