#include "server/library_pages.h"

#include <cstdint>
#include <span>

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace autoscaler::server {
namespace {

// A debugger keeps its breakpoints in the program's own pages.
#ifdef NDEBUG
constexpr bool releases_own = true;
#else
constexpr bool releases_own = false;
#endif

}  // namespace

void release_library_pages() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void*) {
        const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          const std::uintptr_t begin =
              (library->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
          const std::uintptr_t end =
              (library->dlpi_addr + segment.p_vaddr + segment.p_filesz) / page * page;
          if ((library->dlpi_name[0] == '/' || (library->dlpi_name[0] == 0 && releases_own)) &&
              segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 && begin < end) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
          }
        }
        return 0;
      },
      nullptr);
}

}  // namespace autoscaler::server
