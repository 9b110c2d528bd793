/* A cold start is mostly page faults, each of which maps 64 kB. So the code that it never runs is kept out of the way. */
SECTIONS {
  .text.elsewhere : {
    *(.text.unlikely.*)
  }
} INSERT AFTER .text;
