// The vendor's GCC has these as `long`. Comes before the library's own, which then leaves them out.
#define __DEFINED_int32_t
#define __DEFINED_uint32_t
typedef long int32_t;
typedef unsigned long uint32_t;
