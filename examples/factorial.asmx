;; A script in the Intel dialect: blocks share the registers and pushed values of whoever jumps to them.

@label row {
  @inc $ecx
  @mul $eax, $ecx
  @push $ecx; @system 3
  @push "! = "; @system 3
  @push $eax; @system 3
  @push ""; @system 4
  @cmp $ecx, 10
  @jne row
}

@function main {
  @mov $eax, 1
  @goto row
}
