/* Read at the top of SQLite's source, to speed up sorting and so GROUP BY.
**
** In the sandbox every call checks the stack, and every call and turn of a loop checks the clock.
** So the commonest comparisons and copies are made here with neither. */

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef __UINT64_TYPE__ Word;
typedef __INT64_TYPE__ Integer;
typedef __SIZE_TYPE__ Size;

ALWAYS_INLINE Word load(const unsigned char *at, Size width) {
  Word word = 0;
  __builtin_memcpy(&word, at, width);
  return word;
}

/* The first byte that differs is the lowest. */
ALWAYS_INLINE int difference(Word a, Word b) {
  int shift = a == b ? 0 : __builtin_ctzll(a ^ b) & 56;
  return (int)(a >> shift & 255) - (int)(b >> shift & 255);
}

/* The two ends overlap, and so cover every length from `width` to twice that. */
ALWAYS_INLINE Word both_ends(const unsigned char *at, Size length, Size width) {
  return load(at, width) | load(at + length - width, width) << 8 * width;
}

ALWAYS_INLINE int compare_bytes(const void *left, const void *right, Size length) {
  const unsigned char *a = left, *b = right;
  for (; length > 8; a += 8, b += 8, length -= 8) {
    if (load(a, 8) != load(b, 8)) return difference(load(a, 8), load(b, 8));
  }
  if (length >= 4) return difference(both_ends(a, length, 4), both_ends(b, length, 4));
  if (length >= 2) return difference(both_ends(a, length, 2), both_ends(b, length, 2));
  return length ? *a - *b : 0;
}
#define memcmp compare_bytes

ALWAYS_INLINE void copy_ends(char *to, const char *from, Size length, Size width) {
  __builtin_memcpy(to, from, width);
  __builtin_memcpy(to + length - width, from + length - width, width);
}

/* A copy of unknown length is a call to the host, and most are of a short record or field. */
static inline void *copy_bytes(void *to, const void *from, Size length) {
  if (__builtin_constant_p(length) || length > 16) __builtin_memcpy(to, from, length);
  else if (length >= 8) copy_ends(to, from, length, 8);
  else if (length >= 4) copy_ends(to, from, length, 4);
  else if (length >= 2) copy_ends(to, from, length, 2);
  else if (length) copy_ends(to, from, length, 1);
  return to;
}
#define memcpy copy_bytes

/* The first field of a record, which is an integer. Its type is 1 to 6 for so many big-endian
** bytes as 1, 2, 3, 4, 6 and 8, or else 8 and 9 for the values 0 and 1. The word that is read ends
** with the field, and may begin in the allocator's header. */
ALWAYS_INLINE Integer first_integer(const unsigned char *record) {
  int type = record[1], length = 0x0008643210ULL >> 4 * type & 15;
  int unused = (64 - 8 * length) & 63;
  Word bytes = __builtin_bswap64(load(record + record[0] + length - 8, 8));
  return length ? (Integer)(bytes << unused) >> unused : type - 8;
}

ALWAYS_INLINE int compare_integers(const void *left, const void *right) {
  Integer a = first_integer(left), b = first_integer(right);
  return (a > b) - (a < b);
}

struct SortSubtask;
struct sqlite3_value;
ALWAYS_INLINE void sqlite3VdbeSerialGet(const unsigned char *, unsigned, struct sqlite3_value *);
ALWAYS_INLINE int sqlite3BinaryCompare(void *, int, const void *, int, const void *);
#define COMPARISON(name) int name(struct SortSubtask *, int *, const void *, int, const void *, int)
static COMPARISON(vdbeSorterCompareInt);
ALWAYS_INLINE COMPARISON(vdbeSorterCompareText);

#define HAS_ONE_RISING_KEY(keys) (keys->nKeyField == 1 && !keys->aSortFlags[0])

/* SQLite writes `result = task->xCompare(task, ...)`. */
#define xCompare(task, cached, a, a_size, b, b_size) \
  xCompare == vdbeSorterCompareText ? vdbeSorterCompareText(task, cached, a, a_size, b, b_size) \
  : task->xCompare == vdbeSorterCompareInt && HAS_ONE_RISING_KEY(task->pSorter->pKeyInfo) \
    ? compare_integers(a, b) \
    : (task->xCompare)(task, cached, a, a_size, b, b_size)

/* And `pColl->xCmp(...)` with five arguments. With two, the name is another function's. */
#define xCmp(a, b, ...) \
  __VA_OPT__(xCmp == sqlite3BinaryCompare ? sqlite3BinaryCompare(a, b, __VA_ARGS__) : pColl->) \
  xCmp(a, b __VA_OPT__(, ) __VA_ARGS__)
