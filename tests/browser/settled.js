// Waits until the page has its fonts and pictures, and has been laid out with them.
async () => {
  await document.fonts.ready;
  const frame = () => new Promise((resolve) => window.requestAnimationFrame(resolve));
  await frame();
  await Promise.allSettled([...document.images].map((image) => image.decode()));
  for (let k = 0; k < 3; k++) await frame();
}
