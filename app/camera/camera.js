// The video plays in the browser. A small frame goes to the server only when it has room, so a slow model drops frames.
const FRAME_SIDE = 360;
const IN_FLIGHT = 2; // one being diagnosed, and one on its way
const PATIENCE_MS = 8000;

class Viewer {
  constructor(root) {
    this.part = (selector) => root.querySelector(selector);
    this.video = this.part("video");
    this.canvas = document.createElement("canvas");
    this.sent = [];
    this.part("#camera").onclick = () => this.play();
    this.part("#open").onclick = () => this.part("input").click();
    this.part("input").onchange = ({ target }) => target.files[0] && this.play(target.files[0]);
    this.part("#freeze").onclick = () => (this.video.paused ? this.resume() : this.freeze());
    this.part("#stop").onclick = () => this.stop();
  }

  async useCamera(source) {
    if (!navigator.mediaDevices) throw new Error("a camera needs localhost or HTTPS");
    const video = { facingMode: "environment", width: { ideal: 1280 }, frameRate: { ideal: 15 } };
    const stream = await navigator.mediaDevices.getUserMedia({ video });
    const [track] = stream.getTracks();
    if (this.source !== source) return track.stop(); // it was released while the camera started
    this.video.srcObject = stream;
    track.onended = () => this.stop("The camera was lost.");
  }

  // A video file, or else the camera.
  async play(file) {
    this.release("Starting…");
    const source = (this.source = { file });
    try {
      if (file) this.video.src = URL.createObjectURL(file);
      else await this.useCamera(source);
      if (this.source !== source) return;
      await this.resume();
      this.showControls(true);
    } catch (error) {
      if (this.source === source) this.stop(`No picture: ${error.message}`);
    }
  }

  async resume() {
    await this.video.play();
    remember(this.source);
    this.part("#freeze").textContent = "Freeze and diagnose";
    this.answers = [];
    this.timer = setInterval(() => this.send(), 50);
  }

  freeze() {
    globalThis.playing = null;
    this.video.pause();
    this.part("#freeze").textContent = "Go on";
    this.forget("Frozen. Its diagnosis is below.");
    this.post({ id: Date.now(), frozen: true, jpeg: this.grab(Infinity) });
  }

  stop(message) {
    globalThis.playing = null;
    this.release(message);
  }

  release(message = "") {
    this.source = null;
    this.video.srcObject?.getTracks().forEach((track) => track.stop());
    this.video.pause();
    this.video.srcObject = null;
    this.showControls(false);
    this.forget(message);
  }

  showControls(playing) {
    for (const selector of [".stage", "#freeze", "#stop"]) this.part(selector).hidden = !playing;
  }

  forget(message) {
    clearInterval(this.timer);
    this.sent = [];
    this.part("#verdict").textContent = message;
    this.part("#rate").textContent = "";
    this.part("#boxes").replaceChildren();
  }

  grab(side) {
    const { videoWidth, videoHeight } = this.video;
    const scale = Math.min(1, side / Math.min(videoWidth, videoHeight));
    Object.assign(this.canvas, { width: videoWidth * scale, height: videoHeight * scale });
    this.canvas.getContext("2d").drawImage(this.video, 0, 0, this.canvas.width, this.canvas.height);
    return this.canvas.toDataURL("image/jpeg", 0.9).split(",")[1];
  }

  send() {
    if (!this.video.isConnected) return this.release();
    this.sent = this.sent.filter((id) => id > Date.now() - PATIENCE_MS);
    if (this.sent.length >= IN_FLIGHT) return;
    this.sent.push(Date.now());
    this.post({ id: this.sent.at(-1), frozen: false, jpeg: this.grab(FRAME_SIDE) });
  }

  receive({ id, verdict, boxes }) {
    if (!this.sent.includes(id)) return;
    this.sent = this.sent.filter((later) => later > id);
    this.part("#verdict").textContent = verdict;
    this.part("#boxes").replaceChildren(...boxes.map(outline));
    this.answers = [...this.answers.slice(-20), performance.now()];
    const rate = (1000 * (this.answers.length - 1)) / (this.answers.at(-1) - this.answers[0]);
    this.part("#rate").textContent = rate ? `${rate.toFixed(1)} frames a second` : "";
  }
}

// Streamlit may unmount the viewer while the page runs again. It plays on once it is back, unless the page was left.
function remember(source) {
  const page = location.pathname;
  const playing = (globalThis.playing = { ...source });
  const watch = setInterval(() => {
    if (globalThis.playing !== playing) clearInterval(watch);
    else if (location.pathname !== page) globalThis.playing = null;
  }, 50);
}

function outline({ xyxy: [left, top, right, bottom], text, colour }) {
  const box = document.createElement("div");
  box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  box.style.setProperty("--colour", colour);
  box.appendChild(document.createElement("span")).textContent = text;
  return box;
}

export default function ({ parentElement, data, setStateValue }) {
  const viewer = (parentElement.viewer ??= new Viewer(parentElement));
  viewer.post = (frame) => setStateValue("frame", frame);
  if (globalThis.playing && !viewer.source) viewer.play(globalThis.playing.file);
  if (data) viewer.receive(data);
  return () => viewer.release();
}
