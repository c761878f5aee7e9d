// Says so when a file's image cannot be drawn, in place of the browser's broken icon.
const figure = document.querySelector(".file-preview figure");

figure.querySelector("img").decode().catch(() => {
  figure.hidden = true;
  document.getElementById("broken-image").hidden = false;
});
