/* The program lies where a chip has no memory, so that every access to the chip's own memory faults. */
ENTRY(tensix_verify_call)
EXTERN(tensix_verify_init)
__instrn_buffer = 0xFFE40000;

/* A segment that spanned two sections would fill the file with the megabytes between them. */
PHDRS { rodata PT_LOAD; init_array PT_LOAD; data PT_LOAD; text PT_LOAD; }

SECTIONS {
    .rodata 0x40000000 : { *(.rodata .rodata.* .srodata .srodata.*) } :rodata
    .init_array 0x41000000 : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array)) } :init_array
    .data 0x42000000 : {
        /* The variables of the vendor's firmware, as a kernel finds them. */
        PROVIDE(_ZN7ckernel13instrn_bufferE = .); LONG(0xFFE40000)
        PROVIDE(_ZN7ckernel7regfileE = .); LONG(0xFFE00000)
        PROVIDE(_ZN7ckernel11pc_buf_baseE = .); LONG(0xFFE80000)
        PROVIDE(_ZN7ckernel8reg_baseE = .); LONG(0xFFB10000)
        PROVIDE(_ZN7ckernel12mailbox_baseE = .); LONG(0xFFEC0000) LONG(0xFFEC1000) LONG(0xFFEC2000) LONG(0xFFEC3000)
        PROVIDE(_ZN7ckernel12cfg_state_idE = .); LONG(0)
        PROVIDE(_ZN7ckernel14dest_offset_idE = .); LONG(0)
        *(.data .data.* .sdata .sdata.*)
    } :data
    .bss : { *(.sbss .sbss.* .bss .bss.*) }
    .text 0x4C000000 : {
        tensix_verify_recorder_start = .;
        *(.text.tensix_verify_recorder)
        tensix_verify_recorder_end = .;
        *(.text .text.*)
    } :text
    /DISCARD/ : { *(.eh_frame .comment) }
}
