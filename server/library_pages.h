#pragma once

namespace autoscaler::server {

// Linking, the constructors of some forty libraries, OpenSSL's first use and our own start touch
// megabytes that are never used again. These pages are the files' own, so any that is needed comes
// back.
void release_library_pages();

}  // namespace autoscaler::server
